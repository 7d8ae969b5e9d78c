import type { DeploymentObservation } from '../../../apis/agent-deployment';
import { firstFew } from '../../observability/errors';
import { isDeleting } from '../kube/objects';
import { LABEL, selectorOf } from '../marks';
import { available, findCondition, holds, notReady, type Verdict } from '../runtime/conditions';
import type { Report } from '../runtime/kind';
import { ageMs } from '../runtime/managed';
import { busyIn, takeCensus } from '../scaling/census';
import type { DeploymentResource } from '../scaling/group';
import type { Trouble } from '../scaling/health';
import type { MemberView } from '../scaling/members';
import type { Site } from './site';

const COUNTS_EVERY_MS = 5_000;
const POOL_ARRIVES_MS = 10_000;

const NO_AUTOSCALER: Trouble = {
  reason: 'NoAutoscaler',
  message: 'it has autoscaling, but no AgentPool with autoscaling gives it a share, so it keeps its size',
};

/** Ready means that it can serve runs: it stays so at zero agents, and while it grows from there. */
export function liveStatus(
  resource: DeploymentResource,
  site: Site,
  hasPool: boolean,
): Report<DeploymentObservation> | undefined {
  if (site.ownership === undefined && site.role === 'local') return undefined;
  const view = site.view();
  const reading = site.feed?.agents;
  // Until the first reading after a start, what status says is better than a count of zero.
  const said = findCondition(resource.status?.conditions, 'Ready') !== undefined;
  const unread = said && !reading && !view.blocked && site.role === 'local';
  const registered = reading ? takeCensus(reading.byPrefix.get(site.prefix) ?? [], reading, view).serving.length : 0;
  const isShare = resource.spec.forProvider.autoscaling !== undefined;

  // A share's counts and troubles are in its pool's status, where one write serves the whole fleet.
  const verdicts =
    isDeleting(resource) || site.ownership === 'foreign' || unread ? [] : readiness(resource, site, view, registered);
  const orphaned = isShare && !hasPool && !isDeleting(resource) && ageMs(resource) > POOL_ARRIVES_MS;
  const short = registered < (site.desired ?? 0);
  const trouble = isShare
    ? orphaned
      ? NO_AUTOSCALER
      : undefined
    : (view.blocked ?? view.stalled ?? (short ? view.trouble : undefined));
  if (trouble || (!unread && (!isShare || holds(resource.status?.conditions, 'Degraded')))) {
    verdicts.push({
      type: 'Degraded',
      holds: Boolean(trouble),
      reason: trouble?.reason ?? 'AsExpected',
      message: trouble?.message,
    });
  }

  const before = resource.status?.atProvider;
  const counts = isShare ? { replicas: undefined, registered: undefined } : { replicas: view.pods, registered };
  const changed = counts.replicas !== before?.replicas || counts.registered !== before?.registered;
  const becameReady =
    verdicts.some((verdict) => verdict.type === 'Ready' && verdict.holds) &&
    !holds(resource.status?.conditions, 'Ready');
  const due = changed && !unread && !view.blocked && (becameReady || Date.now() - site.countedAt >= COUNTS_EVERY_MS);
  if (due) site.countedAt = Date.now();
  site.countsPending = changed && !due;
  const selector = selectorOf({ [LABEL.share]: site.prefix });
  return {
    atProvider: { cluster: site.cluster, namespace: site.target?.namespace, selector, ...(due && counts) },
    verdicts,
  };
}

function readiness(resource: DeploymentResource, site: Site, view: MemberView, registered: number): Verdict[] {
  if (site.role === 'peer') return [available('another control plane runs these agents')];
  if (site.role === 'lost') return [notReady('Unavailable', `the config marks cluster "${site.cluster}" as lost`)];
  if (registered > 0) return [available()];
  const trouble = view.blocked ?? (view.ready && site.desired === 0 ? undefined : view.trouble);
  if (trouble) return [notReady('Unavailable', `cluster "${site.cluster}": ${trouble.message}`)];
  if (view.ready && site.desired === 0) return [available()];
  return site.ownership !== 'ours' || holds(resource.status?.conditions, 'Ready') ? [] : [notReady('Creating')];
}

/** What a deletion is waiting for. */
export function drainMessage(site: Site, runsByAgent: () => Map<string, string>): string {
  if (site.ownership === 'ours' && site.desired !== 0)
    return 'waiting for agents in other clusters to register in place of these';
  const { serving, silent, draining } = site.stock().census;
  const busy = busyIn([...serving, ...silent, ...draining]);
  if (busy.length === 0) return 'waiting for its Pods to end';
  const runs = runsByAgent();
  return `waiting for ${firstFew(busy.map(({ name }) => `${runs.get(name) ?? 'the run'} on agent ${name}`))} to finish`;
}
