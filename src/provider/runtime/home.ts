import { randomBytes } from 'node:crypto';
import { hasStatus, type KubeClient } from '../kube/client';
import { configMaps } from '../kube/objects';
import { MANAGED_BY } from '../marks';

/** The control plane in which this provider runs. Our records are in `namespace`, out of any tenant's reach. */
export interface Home {
  client: KubeClient;
  namespace: string;
  /** Stamped on workloads, so that two control planes never fight over them. */
  id: string;
}

export async function openHome(client: KubeClient, namespace: string): Promise<Home> {
  const ref = { name: 'tfagents-control-plane', namespace };
  const fresh = {
    metadata: { ...ref, labels: MANAGED_BY },
    immutable: true,
    data: { id: randomBytes(6).toString('hex') },
  };
  const stored =
    (await client.get(configMaps, ref)) ??
    (await client.create(configMaps, fresh).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      return client.get(configMaps, ref);
    }));
  if (!stored?.data?.id) throw new Error(`ConfigMap "${namespace}/${ref.name}" has no key "id"`);
  return { client, namespace, id: stored.data.id };
}
