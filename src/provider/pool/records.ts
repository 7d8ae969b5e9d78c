import type { Connection } from '../config/connections';
import { shortHash } from '../hash';
import type { Pool } from '../hcp/pools';
import { type ConfigMap, configMaps, type ObjectRef } from '../kube/objects';
import { LABEL, MANAGED_BY, selectorOf } from '../marks';
import type { Home } from '../runtime/home';
import { fleetIdOf, type Managed, tenantOf, uidOf } from '../runtime/managed';

/** How far a pool's creation time may lie from our request, by the server's clock, for the pool to be its result. */
const REQUEST_TAKES_MS = 120_000;
const NAME_PREFIX = 'tfagents-pool-';

interface Asker {
  resource: Managed;
  connection: Connection;
}

/**
 * Proof that a fleet made a pool, in a ConfigMap of the provider's namespace. It is written before the request, so that a
 * crash cannot lose the pool, and stays for as long as the pool does, so that the same fleet can have it back.
 */
export class PoolRecords {
  constructor(private readonly home: Home) {}

  /**
   * Returns how to take the intent back if the request is refused. That restores the earlier record, because the name may
   * have been taken by an earlier request of ours that took effect late.
   */
  async intend(asker: Asker, name: string): Promise<() => Promise<void>> {
    const { resource } = asker;
    const earlier = await this.#read(resource);
    const requestedAt = new Date(serverTime(asker)).toISOString();
    await this.#save(resource, { organization: organizationOf(asker), name, requestedAt });
    return () => (earlier ? this.#save(resource, earlier) : this.remove(uidOf(resource)));
  }

  /** Whether a request that was never answered may yet make a pool. */
  async awaitsAnswer(asker: Asker): Promise<boolean> {
    return serverTime(asker) - Date.parse((await this.#read(asker.resource))?.requestedAt ?? '') < REQUEST_TAKES_MS;
  }

  async confirm(resource: Managed, poolId: string): Promise<void> {
    await this.#save(resource, { poolId });
  }

  /** The UIDs of this fleet's resources, past or present, that made the pool. */
  async makersOf(asker: Asker, pool: Pool): Promise<string[]> {
    const { client, namespace } = this.home;
    const { items } = await client.list(configMaps, { namespace, labelSelector: selectorOf(labelsOf(asker.resource)) });
    const made = ({ data = {} }: ConfigMap): boolean =>
      data.poolId
        ? data.poolId === pool.id
        : data.organization === organizationOf(asker) &&
          data.name === pool.name &&
          !(Math.abs(pool.createdAt - Date.parse(data.requestedAt ?? '')) > REQUEST_TAKES_MS);
    return items.filter(made).map(({ metadata }) => metadata.name.slice(NAME_PREFIX.length));
  }

  async remove(uid: string): Promise<void> {
    await this.home.client.delete(configMaps, this.#ref(uid));
  }

  async #read(resource: Managed): Promise<ConfigMap['data']> {
    return (await this.home.client.get(configMaps, this.#ref(uidOf(resource))))?.data;
  }

  #ref(uid: string): ObjectRef {
    return { name: NAME_PREFIX + uid, namespace: this.home.namespace };
  }

  async #save(resource: Managed, data: Record<string, string>): Promise<void> {
    const metadata = { ...this.#ref(uidOf(resource)), labels: labelsOf(resource) };
    await this.home.client.apply(configMaps, { metadata, data }, 'provider-tfagents');
  }
}

function labelsOf(resource: Managed): Record<string, string> {
  return {
    ...MANAGED_BY,
    [LABEL.role]: 'pool',
    [LABEL.fleet]: shortHash([tenantOf(resource), fleetIdOf(resource)], 32),
  };
}

/** A pool's name means something only within one organization of one server. */
function organizationOf({ connection }: Asker): string {
  return `${connection.address}/${connection.spec.organization.toLowerCase()}`;
}

function serverTime({ connection }: Asker): number {
  return Date.now() + connection.hcp.client.clockOffsetMs;
}
