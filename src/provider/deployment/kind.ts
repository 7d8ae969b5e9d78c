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
import type { ManagedKind } from '../runtime/kind';
import { annotationOf, uidOf } from '../runtime/managed';
import { poolIdOf, resolvePool } from '../runtime/references';
import type { Store } from '../runtime/store';
import type { DeploymentResource } from '../scaling/group';
import type { Scaler } from '../scaling/scaler';
import { converge, dismantle, restamp } from './converge';
import { forgetDeadAgents } from './dead-agents';
import { anchorName, tokenLabel, tokenSecretName } from './names';
import { ownershipOf, stampsOf } from './ownership';
import { hasEnded } from './pods';
import { type Revision, revisionOf } from './revision';
import { ensureAnchor } from './secrets';
import type { Site } from './site';
import { clusterNameOf, placementOf, type Sites } from './sites';
import { assignmentFor } from './sizing';
import { drainMessage, liveStatus } from './status';
import { stamped } from './stock';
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

  async observe(
    pass: DeploymentPass,
  ): Promise<{ exists: boolean; external: Site; externalName: string; due: boolean }> {
    const { resource, connection } = pass;
    const cluster = connection.cluster(clusterNameOf(resource));
    const site = this.services.sites.open(resource, cluster.name);
    const found = (exists: boolean): Awaited<ReturnType<typeof this.observe>> => ({
      exists,
      external: site,
      externalName: site.prefix,
      due: true,
    });
    await connection.allowPoolId(poolIdOf(resource));
    site.follow(connection.account.follow(uidOf(resource), poolIdOf(resource)));
    site.role = cluster.lost ? 'lost' : cluster.peer ? 'peer' : 'local';
    if (site.role !== 'local') {
      site.attach(undefined);
      connection.leave(cluster);
      this.#inspected(resource, site, 'none');
      return found(true);
    }

    const placed = placementOf(resource);
    const named = resource.spec.forProvider.cluster;
    if (placed && named && named !== placed.cluster)
      throw new Error(`its agents are in cluster "${placed.cluster}", which cannot change`);
    if (placed && placed.namespace !== cluster.namespace) {
      throw new Error(
        `cluster "${cluster.name}" has its agents in namespace "${placed.namespace}"; restore that, and add a second cluster entry to move them`,
      );
    }
    const target = await connection.target(cluster);
    site.attach(target);
    if (target.problem) throw new Error(`cluster "${cluster.name}": ${target.problem}`);
    if (!target.synced) throw new Waiting(`waiting for cluster "${cluster.name}"`);

    const ownership = this.#ownership(resource, site, target);
    const foreign = ownership instanceof Conflict || (ownership === 'adoptable' && isDeleting(resource));
    if (foreign) this.#inspected(resource, site, 'foreign');
    else if (ownership !== 'adoptable') this.#inspected(resource, site, ownership);
    if (ownership instanceof Conflict && !isDeleting(resource)) throw ownership;
    // Until there is something to make, the resource gets no finalizer, and can be deleted without its cluster.
    if (ownership === 'none' && !isDeleting(resource))
      wantedRevision(pass, site, currentToken(resource, this.services).id);
    return found(ownership !== 'none' && !foreign);
  }

  async create(pass: DeploymentPass, site: Site): Promise<string> {
    const writer = this.#writer(pass, site);
    await ensureAnchor(writer, wantedRevision(pass, site, currentToken(pass.resource, this.services).id));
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
    this.#inspected(pass.resource, site, 'ours');
    await pass.annotate({
      [ANNOTATION.placement]: `${site.cluster}/${writer.target.namespace}`,
      [ANNOTATION.takenOver]: annotationOf(pass.resource, TAKE_OVER) ?? null,
    });
    await this.#converge(pass, site, writer);
  }

  async delete(pass: DeploymentPass, site: Site): Promise<'deleted' | 'orphaned'> {
    const { resource, connection, events } = pass;
    if (site.role === 'lost')
      events.warn('ClusterLost', `Skipped the clean-up of cluster "${site.cluster}", which the config marks as lost`);
    if (site.role !== 'local' || site.ownership === 'foreign') return 'orphaned';
    const writer = this.#writer(pass, site);
    const drained = (): boolean =>
      [...site.stock().lots.values()].every(({ size, pods }) => size === 0 && pods.every(hasEnded));
    const done = (): boolean =>
      assignmentFor(pass, site, this.services.scaler).desired === 0 && site.desired === 0 && drained();
    if (site.ownership === 'ours' && !done()) await this.#converge(pass, site, writer);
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

  /** A spec or token that cannot be used is reported only after the agents that are serving have been looked after. */
  async #converge(pass: DeploymentPass, site: Site, writer: Writer): Promise<void> {
    const { resource } = pass;
    const { ledgers, scaler } = this.services;
    const { target, prefix } = writer;
    let [fallback, wanted, problem]: [Revision?, Revision?, Error?] = [site.fallback];
    try {
      const token = currentToken(resource, this.services);
      const lost = (id: string): boolean =>
        ledgers.isRevoked(id) || !(ledgers.valueOf(id) ?? writer.get(target.secrets, tokenSecretName(prefix, id)));
      const reissue = fallback !== undefined && lost(fallback.tokenId);
      if (!isDeleting(resource) || reissue || !fallback)
        await ledgers.lend(token, { cluster: site.cluster, namespace: target.namespace });
      if (fallback && reissue) fallback = revisionOf({ ...fallback, tokenId: token.id });
      wanted = isDeleting(resource) && fallback ? fallback : wantedRevision(pass, site, token.id);
    } catch (error) {
      problem = error as Error;
    }
    wanted ??= fallback;
    if (!wanted) throw problem ?? new Error('there is no revision to run');
    if (site.refusal && ![wanted.name, fallback?.name].includes(site.refusal.revision)) site.refusal = undefined;
    site.wanted = wanted;

    const { drain = false, evictionProtection: protection } = resource.spec.forProvider;
    const goal = {
      ...assignmentFor(pass, site, scaler),
      wanted,
      fallback: fallback ?? wanted,
      retiring: drain || isDeleting(resource),
      protection,
      tokenOf: (id: string) => ledgers.valueOf(id),
      revoked: new Set(
        ledgers
          .revokedFor(this.services.tokens.beside(resource, resource.spec.forProvider.agentTokenRef))
          .map(tokenLabel),
      ),
    };
    const secretCount = target.secrets.indexed(prefix).length;
    await converge(site, writer, goal, pass.full);
    if (secretCount < site.secretCount) this.services.tellToken(resource, false);
    site.secretCount = secretCount;
    if (!site.atRest) site.feed?.warm();
    // Agents that stop by themselves may have lost their token, which only HCP Terraform can tell.
    if (
      site.stock().census.gone.some(({ name, status }) => status !== 'exited' && site.stock().pods.has(name)) ||
      site.view().trouble
    ) {
      this.services.tellToken(resource, true);
    }
    if (isDeleting(resource)) return;
    if (problem) throw problem;
    if (site.refusal) throw new Error(site.refusal.message);
  }

  #ownership(resource: DeploymentResource, site: Site, target: Target): 'none' | ReturnType<typeof ownershipOf> {
    const { home, deployments } = this.services;
    const secrets = stamped(target.secrets.indexed(site.prefix));
    const anchor = secrets.find(({ metadata }) => metadata.name === anchorName(site.prefix));
    const found =
      anchor ??
      stamped(target.deployments.indexed(site.prefix))[0] ??
      stamped(target.jobs.indexed(site.prefix))[0] ??
      secrets[0];
    return found
      ? ownershipOf(found, { resource, controlPlane: home.id, byUid: (uid) => deployments.byUid(uid) })
      : 'none';
  }

  #inspected(resource: DeploymentResource, site: Site, ownership: Site['ownership']): void {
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
