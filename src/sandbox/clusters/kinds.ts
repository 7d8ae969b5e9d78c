import type { KubeObject, ResourceType } from '../../provider/kube/objects';

/** An object whose other fields the sandbox only passes on. */
export type Manifest = KubeObject & Record<string, unknown>;

export function resourceType<T extends KubeObject = Manifest>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): ResourceType<T> {
  return { apiVersion, kind, plural };
}

export function isOfType(object: Pick<KubeObject, 'apiVersion' | 'kind'>, { apiVersion, kind }: ResourceType): boolean {
  return object.apiVersion === apiVersion && object.kind === kind;
}

const RBAC = 'rbac.authorization.k8s.io/v1';

export const namespaces = resourceType('v1', 'Namespace');
export const serviceAccounts = resourceType('v1', 'ServiceAccount');
export const roles = resourceType(RBAC, 'Role');
export const roleBindings = resourceType(RBAC, 'RoleBinding');
export const clusterRoles = resourceType(RBAC, 'ClusterRole');
export const clusterRoleBindings = resourceType(RBAC, 'ClusterRoleBinding');
