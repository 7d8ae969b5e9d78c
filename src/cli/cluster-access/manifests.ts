import type { ClusterConfig, SecretKeyRef } from '../../../apis/provider-config';
import { PROVIDER_ACCOUNT, targetRules } from '../../provider/clusters/access';
import { encodeSecretData, type ResourceType, secrets } from '../../provider/kube/objects';
import { type Manifest, namespaces, roleBindings, roles, serviceAccounts } from '../../sandbox/clusters/kinds';
import { toYaml } from '../yaml';

export const POD_SECURITY = 'pod-security.kubernetes.io/enforce';

export interface Target {
  name: string;
  namespace: string;
  /** Where its kubeconfig is kept in the control plane. */
  secretNamespace: string;
}

export interface Endpoint {
  server: string;
  /** Base64, as in a kubeconfig. Without it the public roots apply. */
  authority?: string;
  serverName?: string;
}

export type Wanted = [type: ResourceType, object: Manifest];

function wanted(type: ResourceType, object: Manifest): Wanted {
  return [type, { apiVersion: type.apiVersion, kind: type.kind, ...object }];
}

export function agentNamespace(name: string): Wanted {
  return wanted(namespaces, { metadata: { name, labels: { [POD_SECURITY]: 'baseline' } } });
}

/** The provider's identity and rights. All bear the one name that no Pod template may mention. */
export function identity(namespace: string): Wanted[] {
  const metadata = { name: PROVIDER_ACCOUNT, namespace };
  return [
    wanted(serviceAccounts, { metadata, automountServiceAccountToken: false }),
    wanted(roles, { metadata, rules: targetRules }),
    wanted(roleBindings, {
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: roles.kind, name: PROVIDER_ACCOUNT },
      subjects: [{ kind: serviceAccounts.kind, ...metadata }],
    }),
    // A requested token would expire with nobody to renew it. This kind lasts until the Secret is deleted.
    wanted(secrets, {
      metadata: { ...metadata, annotations: { 'kubernetes.io/service-account.name': PROVIDER_ACCOUNT } },
      type: 'kubernetes.io/service-account-token',
    }),
  ];
}

/** One cluster can serve several configs, each in its own namespace, so the name holds both. */
function secretRefOf({ name, namespace, secretNamespace }: Target): SecretKeyRef {
  return { namespace: secretNamespace, name: `kubeconfig-${name}.${namespace}`, key: 'kubeconfig' };
}

/** The item for a ProviderConfig's `clusters`. */
export function clusterEntry(target: Target): ClusterConfig {
  const { name, namespace } = target;
  return { name, namespace, credentials: { source: 'Secret', secretRef: secretRefOf(target) } };
}

export function kubeconfigSecret(target: Target, { server, authority, serverName }: Endpoint, token: string): Manifest {
  const { name, namespace } = target;
  const kubeconfig = toYaml({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: PROVIDER_ACCOUNT, namespace } }],
    clusters: [{ name, cluster: { server, 'certificate-authority-data': authority, 'tls-server-name': serverName } }],
    users: [{ name: PROVIDER_ACCOUNT, user: { token } }],
  });
  const { key, ...metadata } = secretRefOf(target);
  return wanted(secrets, { metadata, data: encodeSecretData({ [key]: kubeconfig }) })[1];
}
