/** What the rollout needs to know of one revision. */
export interface Standing {
  revision: string;
  serving: number;
  busy: number;
  /** Whether its busy agents may be told to stop after their job. If not, each is left until it is idle. */
  maySignal: boolean;
}

export interface RolloutInput {
  desired: number;
  wanted: Standing & { seen: boolean; troubled: boolean };
  /** Every other revision whose token still works. */
  others: Standing[];
  /** The revision to fall back on, unless that is the wanted one. */
  fallback?: string;
  /** The share is being emptied, so `desired` may be below the number of busy agents. */
  retiring: boolean;
  tight?: 'turn' | 'wait';
}

export interface Rollout {
  sizes: Map<string, number>;
  /** The wanted revision has taken over, and is the fallback from now on. */
  promote: boolean;
}

/**
 * Divides a share's agents among its revisions. An old agent goes only when a new one has registered in its place, and
 * for as long as the new revision is in doubt, it is the old one that grows.
 */
export function planRollout({ wanted, others, fallback, retiring, tight, ...input }: RolloutInput): Rollout {
  const busyOthers = others.reduce((sum, { busy }) => sum + busy, 0);
  const desired = retiring ? input.desired : Math.max(input.desired, wanted.busy + busyOthers);
  const doubtful = fallback !== undefined && (!wanted.seen || wanted.troubled);

  // With no licence slot to spare, a new agent can register only after an idle old one has left.
  const slotless = tight !== undefined && !wanted.troubled && others.some(({ serving }) => serving > 0);
  const breakOne = slotless && tight === 'turn' && desired - wanted.serving > busyOthers ? 1 : 0;
  const surge = slotless ? breakOne : doubtful && !wanted.seen ? 1 : Math.max(1, Math.floor(desired / 4));

  let toKeep = Math.max(0, desired - wanted.serving - breakOne);
  const sizes = new Map(others.map(({ revision }) => [revision, 0]));
  const keep = (revision: string, available: number): void => {
    const count = Math.min(toKeep, available);
    sizes.set(revision, (sizes.get(revision) ?? 0) + count);
    toKeep -= count;
  };
  const fallbackFirst = others.toSorted((a, b) => Number(b.revision === fallback) - Number(a.revision === fallback));
  for (const { revision, busy } of fallbackFirst) keep(revision, busy);
  for (const { revision, serving, busy } of fallbackFirst) keep(revision, serving - busy);
  if (doubtful) keep(fallback, Infinity);
  const kept = [...sizes.values()].reduce((sum, size) => sum + size, 0);

  // Even an empty share runs one canary, or it would find out about a bad revision only when runs are waiting.
  const canary = fallback !== undefined && !wanted.seen && !retiring && !slotless ? 1 : 0;
  sizes.set(wanted.revision, Math.max(canary, Math.min(desired, Math.max(desired - kept, wanted.serving + surge))));
  for (const { revision, busy, maySignal } of [wanted, ...others]) {
    if (!maySignal) sizes.set(revision, Math.max(sizes.get(revision) ?? 0, busy));
  }
  return { sizes, promote: fallback !== undefined && wanted.seen && kept === 0 };
}
