import * as z from 'zod';
import { dnsLabel } from '../../../apis/fields';
import { PROVIDER_ACCOUNT } from '../../provider/clusters/access';
import { failedTo } from '../../provider/hcp/errors';
import { describe, type KubeClient } from '../../provider/kube/client';
import { type Secret, secrets, secretText } from '../../provider/kube/objects';
import { eventually } from '../../sandbox/clusters/wait';
import { checkArgument } from '../arguments';
import { type KubeconfigOptions, type Session, withCluster } from '../kubeconfig';
import { toYaml } from '../yaml';
import { endpointOf, isLoopback } from './endpoint';
import { agentNamespace, clusterEntry, identity, kubeconfigSecret, POD_SECURITY, type Target } from './manifests';

const FIELD_MANAGER = 'tfagents';
const TOKEN_TIMEOUT_MS = 30_000;

const httpsAddress = z.url({ protocol: /^https$/, error: 'must be an https:// address' });

export interface AccessOptions extends KubeconfigOptions {
  namespace: string;
  secretNamespace: string;
  server?: string;
  dryRun?: boolean;
}

export async function clusterAccess(name: string, options: AccessOptions): Promise<void> {
  const target: Target = {
    name: checkArgument("the cluster's name", dnsLabel, name),
    namespace: checkArgument('--namespace', dnsLabel, options.namespace),
    secretNamespace: checkArgument('--secret-namespace', dnsLabel, options.secretNamespace),
  };
  const server = checkArgument('--server', httpsAddress.optional(), options.server)?.replace(/\/+$/, '');
  if (options.dryRun) {
    const objects = [agentNamespace(target.namespace), ...identity(target.namespace)];
    return console.log(toYaml(...objects.map(([, object]) => object)).trimEnd());
  }

  await withCluster(options, async (session) => {
    const secret = await setUp(session, target.namespace);
    const endpoint = endpointOf(session.config.getCurrentCluster()!, server, secret.data?.['ca.crt']);
    console.log(toYaml(kubeconfigSecret(target, endpoint, secretText(secret, 'token')!)).trimEnd());
    if (server === undefined && isLoopback(endpoint.server)) {
      console.error(`warning: no Pod can reach ${endpoint.server}; give the control plane's way there with --server`);
    }
    console.error(`Set up namespace "${target.namespace}" in ${session.label}.`);
    console.error("Apply the Secret to the control plane, and add this to your ProviderConfig's spec:\n");
    console.error(toYaml({ clusters: [clusterEntry(target)] }).trimEnd());
  });
}

/** Returns the Secret that holds the provider's token. */
async function setUp({ client, label }: Session, namespace: string): Promise<Secret> {
  await ensureNamespace(client, namespace).catch(failedTo(`set up namespace "${namespace}" in ${label}`));
  for (const [type, object] of identity(namespace)) {
    const action = `apply ${describe(type, object.metadata)} in ${label}`;
    await client.apply(type, object, FIELD_MANAGER).catch(failedTo(action));
  }
  const ref = { namespace, name: PROVIDER_ACCOUNT };
  const issued = async (): Promise<Secret> => {
    const secret = await client.get(secrets, ref);
    if (!secret?.data?.token) throw new Error(`the cluster has put none in ${describe(secrets, ref)}`);
    return secret;
  };
  return eventually(issued, { timeoutMs: TOKEN_TIMEOUT_MS }).catch(failedTo(`get a token in ${label}`));
}

/** One that exists is left as it is: a new level could weaken it, or shut out Pods that run there already. */
async function ensureNamespace(client: KubeClient, name: string): Promise<void> {
  const [type, object] = agentNamespace(name);
  const existing = await client.get(type, object.metadata);
  if (!existing) await client.apply(type, object, FIELD_MANAGER);
  else if ((existing.metadata.labels?.[POD_SECURITY] ?? 'privileged') === 'privileged') {
    const remedy = `kubectl label --overwrite namespace ${name} ${POD_SECURITY}=baseline`;
    console.error(`warning: the existing namespace "${name}" lets fleets run privileged Pods; to stop that: ${remedy}`);
  }
}
