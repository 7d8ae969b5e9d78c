import { type FleetSpec, type FleetStatus, fleetStatus } from '../../../apis/agent-fleet';
import type { DesiredResource } from '../wire/response';
import { valueAt } from './json';
import { conditionOf } from './observed';
import { type Member, type Members, ownsPool } from './resources';

/**
 * Crossplane calls a composite ready when all its resources are. So a fleet that serves calls all of its own ready,
 * a failed cluster's too, which leaves other steps' resources their say.
 */
export function withReadiness({ pool, clusters, extraTokens }: Members): DesiredResource[] {
  const serving = holds(pool, 'Ready') && holds(pool, 'Serving');
  const fleetReady = serving && extraTokens.every((token) => holds(token, 'Ready'));
  return [pool, ...clusters, ...extraTokens].map((member) => ({
    key: member.key,
    resource: member.manifest,
    ready: fleetReady || (member === pool ? serving : holds(member, 'Ready')),
  }));
}

/** Only what the composite's schema declares: one stray field or null would freeze its whole status. */
export function statusOf(spec: FleetSpec, members: Members): FleetStatus {
  const reported = (field: string): unknown => valueAt(members.pool.observed?.status?.atProvider, [field]);
  const { agentPoolId, demand, clusters } = fleetStatus.shape;
  return {
    agentPoolId: agentPoolId.safeParse(reported('id')).data,
    demand: demand.safeParse(reported('demand')).data,
    clusters: clusters.safeParse(reported('clusters')).data,
    deletionPolicy: policyInForce(spec, members),
  };
}

/** A pool that was adopted or joined reports Orphan under either policy. */
function policyInForce(spec: FleetSpec, { pool, clusters, extraTokens }: Members): string | undefined {
  const policyOf = (member: Member): string | undefined => member.observed?.status?.deletionPolicy;
  return ['Delete', 'Orphan'].find(
    (policy) =>
      policyOf(pool) === (ownsPool(spec) ? policy : 'Orphan') &&
      [...clusters, ...extraTokens].every((member) => policyOf(member) === policy),
  );
}

function holds({ observed }: Member, type: string): boolean {
  return conditionOf(observed, type)?.status === 'True';
}
