import { isDeleting } from '../kube/objects';
import { poolIdOf } from '../runtime/references';
import type { Assignment } from '../scaling/members';
import type { Scaler } from '../scaling/scaler';
import type { Site } from './site';
import type { DeploymentPass } from './wanted';

/** How many agents the share should run now: the scaler's word, or its own `replicas`. */
export function assignmentFor({ resource, connection }: DeploymentPass, site: Site, scaler: Scaler): Assignment {
  const { autoscaling, replicas, drain } = resource.spec.forProvider;
  const leaving = isDeleting(resource) || drain === true;
  const pool = autoscaling && scaler.poolOf(resource);
  if (leaving && (!pool || isDeleting(pool))) return { desired: (site.desired = 0), standing: 0 };

  const stock = site.stock();
  if (!autoscaling) {
    const { maxAgents = Infinity } = connection.spec;
    const inPool = (site.feed?.agents?.slots ?? 0) - stock.census.serving.length;
    const room =
      maxAgents < Infinity ? maxAgents - inPool - connection.account.slotsOutside(poolIdOf(resource)) : Infinity;
    return { desired: (site.desired = replicas), standing: replicas, tight: replicas >= room ? 'turn' : undefined };
  }
  const assignment = scaler.groupOf(resource)?.assignmentOf(resource);
  if (assignment) {
    site.desired = assignment.desired;
    return assignment;
  }
  // No news is not zero. Of a rollout's revisions, the canary is extra and not part of the share's size.
  const lots = [...stock.lots.values()];
  const running = Math.max(0, stock.census.serving.length, ...lots.map(({ size }) => size));
  const floor = leaving ? 0 : (autoscaling.minReplicas ?? 0);
  return { desired: site.desired ?? Math.max(running, floor), standing: floor };
}
