import type { PoolObservation, PoolParameters } from '../../../apis/agent-pool';
import { firstFew, messageOf } from '../../observability/errors';
import type { Sites } from '../deployment/sites';
import { failedTo, HcpError, isRefusal } from '../hcp/errors';
import type { Pool, PoolSettings } from '../hcp/pools';
import { isDeleting, keyOf } from '../kube/objects';
import { ANNOTATION } from '../marks';
import { available, holds } from '../runtime/conditions';
import { Waiting } from '../runtime/errors';
import type { Home } from '../runtime/home';
import type { ManagedKind, Observation, Report } from '../runtime/kind';
import { annotationOf, externalNameOf, type Managed, may, uidOf } from '../runtime/managed';
import type { Store } from '../runtime/store';
import type { DeploymentResource, PoolResource } from '../scaling/group';
import type { Scaler } from '../scaling/scaler';
import { controlPlanesIn, findPool, locationOf, nameOf, type PoolPass } from './lookup';
import type { PoolRecords } from './records';
import { driftOf, wantedSettings } from './settings';

interface Services {
  home: Home;
  sites: Sites;
  pools: Store<PoolParameters, PoolObservation>;
  records: PoolRecords;
  scaler: Scaler;
  /** The tokens and deployments that must go before it. */
  dependentsOf: (pool: PoolResource) => Managed[];
}

interface Found {
  pool?: Pool;
  wanted?: PoolSettings;
}

/** An agent pool in HCP Terraform. Its external name is the pool's ID. */
export class PoolKind implements ManagedKind<PoolParameters, PoolObservation, Found> {
  constructor(private readonly services: Services) {}

  async observe(pass: PoolPass): Promise<Observation<Found>> {
    const { resource, connection } = pass;
    const { name } = resource.spec.forProvider;
    // New bounds and credentials take effect even while the pool cannot be read.
    const known = this.services.scaler.groups.get(uidOf(resource))?.binding;
    if (known) this.#scale(pass, { id: known.poolId, name: known.poolName });
    else this.#resumeScaling(pass);
    if (isDeleting(resource)) this.#awaitDependents(resource);

    const pool = await findPool(pass, this.services);
    if (!pool || isDeleting(resource)) return { exists: pool !== undefined, external: { pool } };
    this.#announce(pass, pool);
    await pass.publish({ address: connection.address, agentPoolId: pool.id });
    const found = { exists: true, externalName: pool.id };
    if (!may(resource, 'Update')) return { ...found, external: { pool } };
    if (name) connection.allowPoolName(name);
    const wanted = await wantedSettings(resource.spec.forProvider, name ?? pool.name, connection.hcp.directory);
    const drift = driftOf(wanted, pool).join(', ');
    if (drift && (await this.#runsElsewhere(pass, pool))) return { ...found, external: { pool } };
    return { ...found, external: { pool, wanted }, drift };
  }

  async create(pass: PoolPass): Promise<string> {
    const { resource, connection } = pass;
    const { records } = this.services;
    const { hcp } = connection;
    const name = nameOf(resource);
    const settings = await wantedSettings(resource.spec.forProvider, name, hcp.directory);
    const withdraw = await records.intend(pass, name);
    // Never retried here: after a lost answer, the next observation finds the pool by its record.
    const pool = await hcp.pools.create(settings).catch(async (cause: unknown) => {
      if (cause instanceof HcpError && cause.status < 500) await withdraw();
      throw new Error(`cannot create agent pool "${name}"`, { cause });
    });
    await records.confirm(resource, pool.id);
    this.#announce(pass, pool);
    return pool.id;
  }

  async update(pass: PoolPass, { pool, wanted }: Found): Promise<void> {
    if (!pool || !wanted) return;
    // A server may reset what an update leaves out.
    const settings = { ...wanted, organizationScoped: wanted.organizationScoped ?? pool.organizationScoped };
    const updated = await pass.connection.hcp.pools
      .update(pool.id, settings)
      .catch(failedTo(`update agent pool "${pool.name}"`));
    this.#announce(pass, updated);
    const ignored = driftOf(wanted, updated);
    if (ignored.length > 0)
      throw new Error(`the server did not apply ${ignored.join(', ')}; it may be too old, or an ID may be wrong`);
  }

  async delete(pass: PoolPass, { pool }: Found): Promise<'deleted' | 'orphaned'> {
    const { resource, connection, events } = pass;
    const { records } = this.services;
    if (!pool) {
      if (await records.awaitsAnswer(pass))
        throw new Waiting('waiting to see whether an unanswered request made a pool');
      if (externalNameOf(resource)) await connection.hcp.pools.provePermission();
      await records.remove(uidOf(resource));
      return 'deleted';
    }
    const kept = (await this.#otherUse(pass, pool)) ?? (await this.#deleteUnlessRefused(pass, pool));
    if (kept) {
      events.warn('PoolKept', `Kept agent pool "${pool.name}": ${kept}`);
      return 'orphaned';
    }
    for (const uid of new Set([uidOf(resource), ...(await records.makersOf(pass, pool))])) await records.remove(uid);
    return 'deleted';
  }

  /** A fleet that adopts needs no proof to have its pool back. */
  async abandon(resource: PoolResource): Promise<void> {
    if (resource.spec.forProvider.adoptExisting) await this.services.records.remove(uidOf(resource));
  }

  live(resource: PoolResource): Report<PoolObservation> | undefined {
    if (resource.spec.forProvider.autoscaling) return this.services.scaler.groups.get(uidOf(resource))?.report;
    const verdicts = holds(resource.status?.conditions, 'Degraded')
      ? [{ type: 'Degraded', holds: false, reason: 'AsExpected' }]
      : [];
    return { atProvider: { demand: undefined, clusters: undefined }, verdicts };
  }

  forget(resource: PoolResource): void {
    this.services.scaler.unbind(resource);
  }

  /** Only a control plane that runs some of the fleet sets its pool, or two that disagree would undo each other's work. */
  async #runsElsewhere(pass: PoolPass, pool: Pool): Promise<boolean> {
    const { dependentsOf, sites, home } = this.services;
    const ownerships = dependentsOf(pass.resource).map((user) => sites.get(user as DeploymentResource)?.ownership);
    if (ownerships.includes('ours')) return false;
    if (ownerships.includes('foreign')) return true;
    const makers = await controlPlanesIn(pass, pool);
    return makers.length > 0 && !makers.includes(home.id);
  }

  #announce(pass: PoolPass, pool: Pool): void {
    const { id, name, organizationScoped } = pool;
    pass.report({ atProvider: { id, name, organizationScoped, location: locationOf(pass) }, verdicts: [available()] });
    pass.connection.account.notePoolName(id, name);
    this.#scale(pass, pool);
  }

  #scale({ resource, connection }: PoolPass, { id, name }: Pick<Pool, 'id' | 'name'>): void {
    const { autoscaling: settings } = resource.spec.forProvider;
    // An invalid spec gets this far only to be deleted. The last valid settings stand until then.
    if (resource.invalid) return;
    if (!settings) return this.services.scaler.unbind(resource);
    const { account, spec } = connection;
    this.services.scaler.bind(resource, { account, poolId: id, poolName: name, settings, maxAgents: spec.maxAgents });
  }

  /** After a restart, reading hundreds of pools takes a minute. Status will do, unless a permission rests on the name. */
  #resumeScaling(pass: PoolPass): void {
    const { id, name, location } = pass.resource.status?.atProvider ?? {};
    const current = id === externalNameOf(pass.resource) && location === locationOf(pass);
    if (id && name && current && !pass.connection.spec.allowedPoolNames) this.#scale(pass, { id, name });
  }

  /** Deleting a pool revokes its tokens, so agents and then tokens must have gone first. */
  #awaitDependents(resource: PoolResource): void {
    const names = this.services.dependentsOf(resource).map(({ kind, metadata }) => `${kind} "${metadata.name}"`);
    if (names.length > 0) throw new Waiting(`waiting for ${firstFew(names)} to be deleted`);
  }

  /** An agent needs a token, so a pool with no tokens has no live agents either. */
  async #otherUse({ resource, connection }: PoolPass, pool: Pool): Promise<string | undefined> {
    if (annotationOf(resource, ANNOTATION.adopted) === pool.id) return 'it was adopted, not made by this resource';
    if (pool.workspaces.length > 0) return `workspaces still use it: ${firstFew(pool.workspaces)}`;
    const tokens = await connection.hcp.tokens
      .list(pool.id)
      .catch(failedTo(`list the tokens of agent pool "${pool.name}"`));
    if (tokens.length > 0)
      return `it has tokens that are not this fleet's to revoke: ${firstFew(tokens.map(({ id }) => id))}`;
    const heir = this.services.pools.all().find((other) => !isDeleting(other) && externalNameOf(other) === pool.id);
    return heir && `AgentPool "${keyOf(heir.metadata)}" uses it`;
  }

  async #deleteUnlessRefused({ connection }: PoolPass, pool: Pool): Promise<string | undefined> {
    try {
      await connection.hcp.pools.delete(pool.id);
      return undefined;
    } catch (cause) {
      if (!isRefusal(cause, 409, 412, 422)) throw new Error(`cannot delete agent pool "${pool.name}"`, { cause });
      if (pool.agentCount > 0) throw new Waiting('waiting for the records of its last agents to expire');
      return messageOf(cause);
    }
  }
}
