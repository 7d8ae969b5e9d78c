import type { DeploymentObservation, DeploymentParameters } from '../../../apis/agent-deployment';
import type { PoolObservation, PoolParameters } from '../../../apis/agent-pool';
import { TAKE_OVER } from '../../../apis/names';
import { messageOf } from '../../observability/errors';
import type { Logger } from '../../observability/log';
import type { Target } from '../clusters/target';
import { hasStatus } from '../kube/client';
import { isDeleting } from '../kube/objects';
import { ANNOTATION } from '../marks';
import { Conflict, StepError, Waiting } from '../runtime/errors';
import type { Home } from '../runtime/home';
import type { ManagedKind, Observation } from '../runtime/kind';
import { annotationOf, uidOf } from '../runtime/managed';
import { poolIdOf, resolvePool } from '../runtime/references';
import type { Store } from '../runtime/store';
import type { DeploymentResource } from '../scaling/group';
import type { Scaler } from '../scaling/scaler';
import { belongingsOf, dismantle, restamp } from './belongings';
import { converge } from './converge';
import { forgetDeadAgents } from './dead-agents';
import { goalFor } from './goal';
import { forgetWithdrawnTakeOver, ownershipOf, stampsOf } from './ownership';
import type { Revision } from './revision';
import { ensureAnchor } from './secrets';
import type { Site } from './site';
import { checkPlacement, clusterNameOf, type Sites } from './sites';
import { assignmentFor } from './sizing';
import { drainMessage, liveStatus } from './status';
import { currentToken, type DeploymentPass, type TokenSources, wantedRevision } from './wanted';
import { Writer } from './writer';

interface Services extends TokenSources {
  home: Home;
  log: Logger;
  pools: Store<PoolParameters, PoolObservation>;
  deployments: Store<DeploymentParameters, DeploymentObservation>;
  sites: Sites;
  scaler: Scaler;
  /** Its AgentToken should look again: at what the cluster holds, or with `suspect`, at HCP Terraform. */
  tellToken: (resource: DeploymentResource, suspect: boolean) => void;
}

/** A pool's agents in one cluster. Its external name is the prefix of its workloads' names. */
export class DeploymentKind implements ManagedKind<DeploymentParameters, DeploymentObservation, Site> {
  constructor(private readonly services: Services) {}

  resolve(resource: DeploymentResource): Partial<DeploymentParameters> | undefined {
    return resolvePool(resource, this.services.pools);
  }

  async observe(pass: DeploymentPass): Promise<Observation<Site>> {
    const { resource, connection } = pass;
    const cluster = connection.cluster(clusterNameOf(resource));
    const site = this.services.sites.open(resource, cluster.name);
    const found = { external: site, externalName: site.prefix, due: true };
    await connection.allowPoolId(poolIdOf(resource));
    site.follow(connection.account.follow(uidOf(resource), poolIdOf(resource)));
    await pass.publish({ address: connection.address, agentPoolId: poolIdOf(resource) });
    site.role = cluster.lost ? 'lost' : cluster.peer ? 'peer' : 'local';
    if (site.role !== 'local') {
      site.attach(undefined);
      connection.leave(cluster);
      this.#setOwnership(resource, site, 'none');
      return { ...found, exists: true };
    }

    checkPlacement(resource, cluster);
    const target = await connection.target(cluster);
    site.attach(target);
    if (target.problem) throw new Error(`cluster "${cluster.name}": ${target.problem}`);
    if (!target.synced) throw new Waiting(`waiting for cluster "${cluster.name}"`);
    await forgetWithdrawnTakeOver(pass);
    const exists = this.#inspect(resource, site, target);
    // Until there is something to make, the resource gets no finalizer, and can be deleted without its cluster.
    if (!exists && !isDeleting(resource)) this.#firstRevision(pass, site);
    return { ...found, exists };
  }

  async create(pass: DeploymentPass, site: Site): Promise<string> {
    await ensureAnchor(this.#writer(pass, site), site.fallback ?? this.#firstRevision(pass, site));
    await this.update(pass, site);
    return site.prefix;
  }

  async update(pass: DeploymentPass, site: Site): Promise<void> {
    if (site.role !== 'peer') {
      forgetDeadAgents(site, pass.connection.hcp).catch((error: unknown) =>
        this.services.log.debug('Cannot delete the records of dead agents', { error: messageOf(error) }),
      );
    }
    if (site.role !== 'local') return;
    const writer = this.#writer(pass, site);
    await restamp(writer);
    if (site.ownership !== 'ours' && site.ownership !== 'none')
      pass.events.normal('Adopted', 'Took over the running workloads');
    this.#setOwnership(pass.resource, site, 'ours');
    await pass.annotate({
      [ANNOTATION.placement]: `${site.cluster}/${writer.target.namespace}`,
      [ANNOTATION.takenOver]: annotationOf(pass.resource, TAKE_OVER) ?? null,
    });
    const problem = await this.#converge(pass, site, writer);
    if (problem) throw problem;
  }

  async delete(pass: DeploymentPass, site: Site): Promise<'deleted' | 'orphaned'> {
    const { resource, connection, events } = pass;
    if (site.role === 'lost')
      events.warn('ClusterLost', `Skipped the clean-up of cluster "${site.cluster}", which the config marks as lost`);
    if (site.role !== 'local' || site.ownership === 'foreign') return 'orphaned';
    const writer = this.#writer(pass, site);
    const done = (): boolean =>
      assignmentFor(pass, site, this.services.scaler).desired === 0 && site.desired === 0 && site.drained;
    if (site.ownership === 'ours' && !done()) {
      await restamp(writer);
      await this.#converge(pass, site, writer);
    }
    if ((site.ownership === 'none' || done()) && (await dismantle(writer))) return 'deleted';
    throw new Waiting(drainMessage(site, () => connection.account.runsByAgent(poolIdOf(resource))));
  }

  settled(resource: DeploymentResource, error: unknown): void {
    if (hasStatus(error, 404, 409) || !this.services.deployments.byUid(uidOf(resource))) return;
    const site = this.services.sites.open(resource);
    const failed = error !== undefined && !(error instanceof Waiting);
    const acted = error instanceof StepError && /Create|Update|Delete/.test(error.reason);
    const message = messageOf(error instanceof StepError ? (error.cause ?? error) : error);
    site.blocked =
      failed && !acted ? { reason: error instanceof Conflict ? 'Conflict' : 'Misconfigured', message } : undefined;
    if (site.blocked) site.earlierPools.leave();
    site.hindrance = failed && acted ? { reason: 'Misconfigured', message } : undefined;
    this.services.scaler.groupOf(resource)?.invalidate();
  }

  live(resource: DeploymentResource): ReturnType<typeof liveStatus> {
    const site = this.services.sites.get(resource);
    return site && liveStatus(resource, site, this.services.scaler.poolOf(resource) !== undefined);
  }

  forget(resource: DeploymentResource): void {
    this.services.sites.close(resource);
  }

  /** Returns why the spec or the token cannot be used, having first looked after the agents that are serving. */
  async #converge(pass: DeploymentPass, site: Site, writer: Writer): Promise<Error | undefined> {
    const { resource } = pass;
    const { tellToken } = this.services;
    const goal = await goalFor(pass, site, writer, this.services);
    site.wanted = goal.wanted;
    const secretCount = writer.target.secrets.indexed(site.prefix).length;
    site.followEarlierPools(pass.connection.account);
    await converge(site, writer, goal, { retryRefused: pass.full });

    if (secretCount < site.secretCount) tellToken(resource, false);
    site.secretCount = secretCount;
    if (site.tokenInDoubt) tellToken(resource, true);
    if (!site.atRest) site.feed?.warm();
    return goal.problem ?? (site.refusal && new Error(site.refusal.message));
  }

  /** Throws while the spec or the token cannot be used. */
  #firstRevision(pass: DeploymentPass, site: Site): Revision {
    return wantedRevision(pass, site, currentToken(pass.resource, site, this.services).id);
  }

  /** Whether the cluster has workloads that are this resource's, or are about to be. */
  #inspect(resource: DeploymentResource, site: Site, target: Target): boolean {
    const { home, deployments } = this.services;
    const [first] = belongingsOf({ target, prefix: site.prefix });
    const claimant = { resource, controlPlane: home.id, byUid: (uid: string) => deployments.byUid(uid) };
    const ownership = first ? ownershipOf(first.object, claimant) : 'none';
    if (ownership === 'none' || ownership === 'ours') {
      this.#setOwnership(resource, site, ownership);
      return ownership === 'ours';
    }
    // A resource that is going takes nothing over, and has no quarrel with whoever has the workloads.
    if (ownership === 'adoptable' && !isDeleting(resource)) return true;
    this.#setOwnership(resource, site, 'foreign');
    if (ownership instanceof Conflict && !isDeleting(resource)) throw ownership;
    return false;
  }

  /** Its AgentToken waits for this, to learn whether the cluster already holds a token. */
  #setOwnership(resource: DeploymentResource, site: Site, ownership: Site['ownership']): void {
    const state = `${site.role}/${ownership}`;
    site.ownership = ownership;
    if (state !== site.toldToken) this.services.tellToken(resource, false);
    site.toldToken = state;
  }

  #writer({ resource, events }: DeploymentPass, site: Site): Writer {
    if (!site.target) throw new Waiting(`waiting for cluster "${site.cluster}"`);
    return new Writer(site.target, site.prefix, stampsOf(resource, this.services.home.id), {
      expected: site.expected,
      events,
    });
  }
}
