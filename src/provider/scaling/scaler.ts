import { isDeepStrictEqual } from 'node:util';
import type { DeploymentObservation, DeploymentParameters } from '../../../apis/agent-deployment';
import type { PoolObservation, PoolParameters } from '../../../apis/agent-pool';
import { isDeleting, keyOf, type KubeObject } from '../kube/objects';
import { externalNameOf, mayUse, tenantOf, uidOf } from '../runtime/managed';
import { Shared } from '../runtime/shared';
import type { Store } from '../runtime/store';
import { type Binding, type DeploymentResource, Group, type PoolResource } from './group';
import type { MemberView } from './members';
import { isFixed } from './total';

/** Delays and schedules fall due between readings. */
const TICK_MS = 1_000;
const TICKS_AT_REST = 10;

interface Services {
  pools: Store<PoolParameters, PoolObservation>;
  deployments: Store<DeploymentParameters, DeploymentObservation>;
  viewOf: (deployment: DeploymentResource) => MemberView;
  assigned: (deployment: DeploymentResource) => void;
  reportChanged: (pool: PoolResource) => void;
  failed: (error: unknown) => void;
}

/** Keeps one autoscaler for each AgentPool that has `autoscaling`, and knows which deployments belong to which. */
export class Scaler {
  readonly groups = new Map<string, Group>();
  /** The UIDs of the groups that follow demand, by their pool. */
  readonly #scaled = new Shared<string>();
  #membership: { poolOf: Map<string, PoolResource>; deploymentsOf: Map<string, string[]> } | undefined;

  constructor(private readonly services: Services) {
    services.pools.listen((current, previous) => {
      const ties = (pool?: PoolResource): unknown =>
        pool && [tenantOf(pool), externalNameOf(pool), !pool.spec.forProvider.autoscaling];
      if (!isDeepStrictEqual(ties(current), ties(previous))) this.#membership = undefined;
      if (current) this.groups.get(uidOf(current))?.invalidate();
    });
    services.deployments.listen((current, previous) => {
      const ties = (deployment?: DeploymentResource): unknown => {
        const { agentPoolIdRef, agentPoolId } = deployment?.spec.forProvider ?? {};
        return deployment && [tenantOf(deployment), agentPoolIdRef?.name ?? agentPoolId];
      };
      if (previous) this.groupOf(previous)?.invalidate();
      if (!isDeepStrictEqual(ties(current), ties(previous))) this.#membership = undefined;
      if (current) this.groupOf(current)?.invalidate();
    });
    let ticks = 0;
    setInterval(() => {
      const everyone = ++ticks % TICKS_AT_REST === 0;
      for (const group of this.groups.values()) if (everyone || !group.atRest) group.review();
    }, TICK_MS).unref();
  }

  bind(pool: PoolResource, binding: Binding): void {
    const uid = uidOf(pool);
    const { pools, deployments, ...notify } = this.services;
    const group =
      this.groups.get(uid) ??
      new Group(uid, {
        ...notify,
        pool: () => pools.byUid(uid),
        deployments: () =>
          this.#members()
            .deploymentsOf.get(uid)
            ?.flatMap((key) => deployments.get(key) ?? []) ?? [],
        rival: () => this.#rivalOf(uid),
      });
    this.groups.set(uid, group);
    if (isFixed(binding.settings)) this.#scaled.release(uid);
    else this.#scaled.hold(uid, placeOf(binding), () => binding.poolId);
    group.bind(binding);
  }

  unbind(pool: PoolResource): void {
    const group = this.groups.get(uidOf(pool));
    group?.close();
    this.groups.delete(uidOf(pool));
    this.#scaled.release(uidOf(pool));
    for (const { uid } of group?.shares ?? []) {
      const deployment = this.services.deployments.byUid(uid);
      if (deployment) this.services.assigned(deployment);
    }
  }

  /** The AgentPool whose total this deployment would share. */
  poolOf(deployment: DeploymentResource): PoolResource | undefined {
    const pool = this.#members().poolOf.get(uidOf(deployment));
    return pool && this.services.pools.byUid(uidOf(pool));
  }

  groupOf(deployment: DeploymentResource): Group | undefined {
    const pool = this.groups.size > 0 ? this.poolOf(deployment) : undefined;
    return pool && this.groups.get(uidOf(pool));
  }

  /** A deployment belongs to the AgentPool that it refers to, or else to its tenant's oldest for that pool ID. */
  #members(): { poolOf: Map<string, PoolResource>; deploymentsOf: Map<string, string[]> } {
    if (this.#membership) return this.#membership;
    const { pools, deployments } = this.services;
    const scaling = pools.all().filter(({ spec }) => spec.forProvider.autoscaling);
    const byId = new Map(
      scaling
        .sort(oldestFirst)
        .reverse()
        .map((pool) => [`${tenantOf(pool)}/${externalNameOf(pool)}`, pool]),
    );
    const membership = { poolOf: new Map<string, PoolResource>(), deploymentsOf: new Map<string, string[]>() };
    for (const deployment of deployments.all().sort(oldestFirst)) {
      const { agentPoolIdRef, agentPoolId } = deployment.spec.forProvider;
      const pool = agentPoolIdRef
        ? pools.beside(deployment, agentPoolIdRef)
        : byId.get(`${tenantOf(deployment)}/${agentPoolId}`);
      if (!pool?.spec.forProvider.autoscaling || !mayUse(deployment, tenantOf(pool))) continue;
      membership.poolOf.set(uidOf(deployment), pool);
      membership.deploymentsOf.set(uidOf(pool), [
        ...(membership.deploymentsOf.get(uidOf(pool)) ?? []),
        keyOf(deployment.metadata),
      ]);
    }
    return (this.#membership = membership);
  }

  /** Two autoscalers would each take the other's agents for outsiders, and hand the work back and forth. */
  #rivalOf(uid: string): string | undefined {
    const binding = this.groups.get(uid)?.binding;
    const [oldest] = (binding ? this.#scaled.usersOf(placeOf(binding)) : [])
      .flatMap((other) => this.services.pools.byUid(other) ?? [])
      .filter((pool) => uidOf(pool) === uid || !isDeleting(pool))
      .sort(oldestFirst);
    return oldest && uidOf(oldest) !== uid ? `AgentPool "${keyOf(oldest.metadata)}"` : undefined;
  }
}

function placeOf({ account, poolId }: Binding): string {
  return `${account.hcp.client.address} ${poolId}`;
}

/** Creation times have whole seconds, so the key breaks ties. */
function oldestFirst({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  return `${a.creationTimestamp}/${keyOf(a)}` < `${b.creationTimestamp}/${keyOf(b)}` ? -1 : 1;
}
