import type { ClusterStatus } from '../../../apis/autoscaling';
import type { Verdict } from '../runtime/conditions';
import type { Trouble } from './health';
import type { MemberView } from './members';
import type { Plan, Share } from './plan';

/** A share with everything that status tells of it. */
export interface Reported {
  /** The AgentDeployment's. */
  uid: string;
  share: Share;
  view: MemberView;
  deleting: boolean;
  outdated: number;
  draining: number;
}

const LOST: Trouble = { reason: 'Lost', message: 'the config marks it as lost' };

function troubleOf({ share, view, deleting }: Reported, plan: Plan): Trouble | undefined {
  if (share.role === 'lost') return LOST;
  const failing = plan.shares.get(share.key)?.health.trouble;
  if (failing && deleting) return { ...failing, message: `its deletion waits: ${failing.message}` };
  return failing ?? view.stalled;
}

export function clusterStatus(reported: Reported, plan: Plan): ClusterStatus {
  const { share, view, outdated, draining } = reported;
  const { desired = 0, health } = plan.shares.get(share.key) ?? {};
  const special = { lost: 'Lost', paused: 'Paused', local: undefined, peer: undefined }[share.role];
  const state = special ?? (share.leaving && health?.state !== 'Failing' ? 'Draining' : (health?.state ?? 'Healthy'));
  const { reason = '', message = '' } = troubleOf(reported, plan) ?? {};
  const tokenId = view.tokenId ?? '';
  return {
    name: view.cluster,
    state,
    desired,
    registered: share.delivered,
    outdated,
    draining,
    tokenId,
    reason,
    message,
  };
}

/** `problems` are the pool's own, the gravest first. The clusters' follow. */
export function degradedVerdict(problems: Trouble[], shares: Reported[], plan: Plan | undefined): Verdict {
  const all = [...problems];
  const short = shares.some(({ share }) => share.delivered < (plan?.shares.get(share.key)?.asked ?? 0));
  if (plan?.limitedBy === 'maxAgents' || (plan?.atLimit && short)) {
    all.push({
      reason: 'AgentLimitReached',
      message: "the organization has no licence slot left under the config's maxAgents",
    });
  }
  for (const reported of shares) {
    const trouble = plan && troubleOf(reported, plan);
    if (!trouble) continue;
    const general = trouble === reported.view.stalled ? 'RolloutStalled' : 'ClusterFailing';
    const message = `cluster "${reported.view.cluster}": ${trouble.message}`;
    all.push({ reason: trouble.reason === 'Conflict' ? 'Conflict' : general, message });
  }
  const message = all.map((problem) => problem.message).join('; ');
  return { type: 'Degraded', holds: all.length > 0, reason: all[0]?.reason ?? 'AsExpected', message };
}

/** It stays true while agents start from zero, so that a fleet's readiness does not follow its queue. */
export function servingVerdict(shares: Reported[], plan: Plan, wasServing: boolean): Verdict {
  const usable = shares.filter(
    ({ share, view }) =>
      !share.leaving && share.role !== 'lost' && view.ready && plan.shares.get(share.key)?.health.state !== 'Failing',
  );
  const holds =
    shares.some(({ share }) => share.delivered > 0) || (usable.length > 0 && (wasServing || plan.total === 0));
  return holds
    ? { type: 'Serving', holds, reason: 'Available' }
    : { type: 'Serving', holds, reason: 'NoAgents', message: 'no cluster has delivered an agent' };
}
