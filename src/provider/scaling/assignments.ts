import type { Assignment } from './members';
import type { Plan } from './plan';
import type { Reported } from './report';

/** Licence slots for other pools to leave free: only those that a cluster could fill. */
export function slotsWanted({ total, shares }: Plan, reported: Reported[]): number {
  const wanted = reported.map(({ share }) => (share.blocked ? share.delivered : (shares.get(share.key)?.asked ?? 0)));
  return Math.min(
    total,
    wanted.reduce((sum, count) => sum + count, 0),
  );
}

/** What a plan tells each AgentDeployment, by its UID. */
export function assign(
  { shares, tight }: Plan,
  reported: Reported[],
  previous: Map<string, Assignment>,
  poolGoing: boolean,
): Map<string, Assignment> {
  // A share keeps the turn for as long as it has use for it, or two agents would be down at once.
  const asking = reported.filter(({ view }) => view.wantsTurn && !view.blocked);
  const turn = (asking.find(({ uid }) => previous.get(uid)?.tight === 'turn') ?? asking[0])?.uid;
  const assignments = new Map<string, Assignment>();
  for (const { uid, share } of reported) {
    const planned = shares.get(share.key);
    // The others are about to be deleted too, and until then stay as they are.
    if (!planned || (poolGoing && !share.leaving)) continue;
    const { desired, standing } = planned;
    assignments.set(uid, { desired, standing, tight: tight ? (uid === turn ? 'turn' : 'wait') : undefined });
  }
  return assignments;
}
