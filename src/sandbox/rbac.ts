import { PROVIDER_ACCOUNT, targetRules } from '../provider/clusters/access';
import type { ObjectRef } from '../provider/kube/objects';
import type { Cluster } from './clusters/cluster';
import { clusterRoleBindings, clusterRoles, type Manifest, roleBindings, roles } from './clusters/kinds';
import { crds } from './clusters/manifests';
import { CROSSPLANE_NAMESPACE } from './crossplane/api';

/** The provider's ServiceAccount in a control plane. */
export const PROVIDER_IDENTITY = { namespace: CROSSPLANE_NAMESPACE, name: PROVIDER_ACCOUNT };

const READ = ['get', 'list', 'watch'];

/** Gives the provider exactly what Crossplane's RBAC manager would. `readCrds` is what `safe-start` adds on 2.x. */
export async function grantProviderRights(cluster: Cluster, ownCrds: Manifest[], readCrds: boolean): Promise<void> {
  const kinds = ownCrds.map(({ spec }) => spec as { group: string; names: { plural: string } });
  const rules = [
    ...kinds.map(({ group, names: { plural } }) => ({
      apiGroups: [group],
      resources: [plural, `${plural}/status`],
      verbs: [...READ, 'create', 'update', 'patch'],
    })),
    { apiGroups: [...new Set(kinds.map(({ group }) => group))], resources: ['*/finalizers'], verbs: ['update'] },
    { apiGroups: ['', 'coordination.k8s.io'], resources: ['secrets', 'configmaps', 'events', 'leases'], verbs: ['*'] },
    ...(readCrds ? [{ apiGroups: ['apiextensions.k8s.io'], resources: [crds.plural], verbs: READ }] : []),
  ];
  const metadata = { name: `crossplane:provider:${PROVIDER_ACCOUNT}:system` };
  await cluster.client.apply(clusterRoles, { metadata, rules }, 'sandbox');
  await cluster.client.apply(clusterRoleBindings, binding(metadata, clusterRoles.kind, PROVIDER_IDENTITY), 'sandbox');
}

/** Lets a ServiceAccount run agents in one namespace, and do nothing else. */
export async function grantTargetRights(
  cluster: Cluster,
  namespace: string,
  account: Required<ObjectRef>,
): Promise<void> {
  const metadata = { namespace, name: `${account.namespace}:${account.name}` };
  await cluster.client.apply(roles, { metadata, rules: targetRules }, 'sandbox');
  await cluster.client.apply(roleBindings, binding(metadata, roles.kind, account), 'sandbox');
}

function binding(metadata: ObjectRef, kind: string, account: ObjectRef): Manifest {
  return {
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  };
}
