import { LABEL } from '../marks';
import type { AgentReading } from '../scaling/feed';
import type { Goal } from './goal';
import { createdAt, podState } from './pods';
import { planRollout, type Rollout, type Standing } from './rollout';
import { emptyLot, type Lot } from './stock';

/** Agents are chosen for removal only from a reading this young. */
const VICTIM_READING_MS = 2_000;
/** At the agent limit, a canary that has failed is given another chance after this long. */
const CANARY_RETRY_MS = 600_000;

export interface Situation {
  /** Every revision that exists or should. */
  lots: Lot[];
  reading: Pick<AgentReading, 'complete' | 'doneAt'> | undefined;
  /** The revision whose workload the cluster refuses. */
  refused: string | undefined;
  now: number;
}

export interface Step extends Rollout {
  /** Something should shrink, but not on the strength of this reading. */
  needsReading: boolean;
}

/** The size of each revision now: what the rollout asks for, as far as the agent reading can justify it. It is pure. */
export function nextStep(goal: Goal, situation: Situation): Step {
  const { lots, reading, now } = situation;
  const working = lots.filter((lot) => lot.revision === goal.wanted.name || !hasRevokedToken(lot, goal));
  const { sizes, promote } = reading ? rolloutOf(working, goal, situation) : standstill(working, goal);
  const informed = canChooseVictims(reading, now);

  let needsReading = false;
  for (const lot of working) {
    // Emptying a share needs no reading: all its agents go, and each finishes its job.
    if (goal.retiring && goal.desired === 0 && maySignal(lot)) sizes.set(lot.revision, 0);
    else if (!informed && (sizes.get(lot.revision) ?? 0) < lot.size) {
      sizes.set(lot.revision, lot.size);
      needsReading = true;
    }
    sizes.set(lot.revision, Math.max(sizes.get(lot.revision) ?? 0, heldInEarlierPool(lot, now)));
  }
  return { sizes, promote: promote && informed, needsReading };
}

function rolloutOf(lots: Lot[], goal: Goal, { refused, now }: Situation): Rollout {
  const { wanted, fallback, desired, retiring, tight } = goal;
  // An old busy Job ends with its run, so it needs neither a signal nor a replacement, and the rollout leaves it out.
  const finishing = (lot: Lot): number => (lot.revision !== wanted.name && hasJobs(lot) && !retiring ? lot.busy : 0);
  const standing = (lot: Lot): Standing => {
    // An old agent that may yet be heard from again goes, like any other, only when its replacement has registered.
    const present = lot.revision === wanted.name ? lot.serving : Math.min(lot.size, lot.serving + lot.silent);
    // At the agent limit, those that are held have slots which the rollout cannot free.
    const held = tight ? Math.min(present, heldInEarlierPool(lot, now)) : 0;
    const [serving, busy] = [present - finishing(lot), lot.busy - finishing(lot) + held];
    return { revision: lot.revision, serving, busy, maySignal: maySignal(lot) };
  };
  const lot = lots.find(({ revision }) => revision === wanted.name) ?? emptyLot(wanted.name);
  const proven = wanted.name === fallback.name;
  const troubled = lot.trouble !== undefined || refused === wanted.name;
  const others = lots.filter((other) => other !== lot);
  const { sizes, promote } = planRollout({
    desired: Math.max(0, desired - sum(others.map(finishing))),
    retiring,
    tight,
    wanted: { ...standing(lot), seen: proven || lot.seen, troubled },
    others: others.map(standing),
    fallback: proven ? undefined : fallback.name,
  });
  const sizeOf = ({ revision }: Lot): number => sizes.get(revision) ?? 0;
  for (const other of others) sizes.set(other.revision, sizeOf(other) + finishing(other));

  // Old Pods that their Deployment has yet to stop still use up the surge, or the licence slot.
  const staying = (other: Lot): number => Math.max(sizeOf(other), heldInEarlierPool(other, now));
  const overstaying = sum(
    others.map((other) => (hasJobs(other) ? 0 : Math.max(0, other.units.length - staying(other)))),
  );
  sizes.set(wanted.name, Math.max(Math.min(lot.size, sizeOf(lot)), sizeOf(lot) - overstaying));
  // Removing a failed canary clears its trouble, after which the rollout frees a slot for the next.
  if (tight && !proven && lot.trouble && now - unregisteredSince(lot) > CANARY_RETRY_MS)
    sizes.set(wanted.name, lot.serving);
  return { sizes, promote };
}

/** Before the first reading no agent seems to serve, and a rollout would start over. So only a shortfall is made up. */
function standstill(lots: Lot[], { fallback, desired }: Goal): Rollout {
  const sizes = new Map(lots.map(({ revision, size }) => [revision, size]));
  const elsewhere = sum(lots.map(({ revision, size, earlier }) => (revision === fallback.name || earlier ? 0 : size)));
  return { sizes: sizes.set(fallback.name, Math.max(0, desired - elsewhere)), promote: false };
}

function canChooseVictims(reading: Situation['reading'], now: number): boolean {
  return reading !== undefined && reading.complete && now - reading.doneAt < VICTIM_READING_MS;
}

/** The agents that a signal could kill in a run of their old pool. They serve nobody here, so they stay as extras. */
function heldInEarlierPool(lot: Lot, now: number): number {
  const { earlier, units, size } = lot;
  if (!earlier || maySignal(lot)) return 0;
  if (canChooseVictims(earlier.reading, now)) return Math.min(size, units.filter(({ agent }) => agent).length);
  return units.some(({ pod }) => podState(pod) === 'running') ? size : 0;
}

function maySignal({ units }: Lot): boolean {
  return !units.some(({ pod }) => pod?.fragile);
}

function hasRevokedToken({ deployment, jobs, pods }: Lot, { revoked }: Goal): boolean {
  return revoked.has((deployment ?? jobs[0] ?? pods[0])?.metadata.labels?.[LABEL.token] ?? '');
}

/** Having no Deployment does not tell: the Pods of one that was deleted outlast it for a moment. */
function hasJobs({ jobs }: Lot): boolean {
  return jobs.length > 0;
}

function unregisteredSince({ units }: Lot): number {
  return Math.min(...units.flatMap(({ pod, agent }) => (pod && !agent ? createdAt(pod) : [])));
}

function sum(counts: number[]): number {
  return counts.reduce((all, count) => all + count, 0);
}
