import { type Autoscaling, maxReplicasOf } from '../../../apis/autoscaling';
import { durationMs } from '../../../apis/duration';
import { scheduledMinimum } from './schedule';

const DEFAULT_SPARES = 1;
const DEFAULT_SCALE_DOWN_DELAY = '15s';

/** The pool's work, counted once. */
export interface Demand {
  waiting: number;
  busy: number;
  /** Jobs that have an agent or want one. Unlike `busy + waiting`, it never counts a picked-up run twice. */
  work: number;
  /** While runs wait, the same with the doubtful ones counted. It starts no agent, but keeps those that run. */
  workAtMost?: number;
  /** Agents outside the shares that do some of it, or stand ready to. Draining agents cover their own jobs. */
  covered: number;
  external: number;
  /** A policy job may be waiting where no list shows it. */
  policyJob: boolean;
  /** There is no run list, so only a spare that turns busy can show that work has come. */
  blind: boolean;
  /** The readings are recent and whole, and no run is being left to wait. */
  mayShrink: boolean;
}

/** Recent needs, each lower than the one before. The first is the highest within `scaleDownDelay`. */
export type Peaks = { need: number; at: number }[];

export interface TotalInput {
  now: number;
  settings: Autoscaling;
  demand: Demand;
  /** The sum of the shares' minimums. */
  floors: number;
  /** The same, with each share's busy agents where they are more: those cannot move to fill another's minimum. */
  held: number;
  /** Agents that `maxReplicas` cannot take away: with peers, each cluster's sign of life. */
  signsOfLife: number;
  /** Agents that the organization's licence leaves for this pool. */
  room: number;
  /** In Job mode, the Pods that exist. Lingering keeps them, but makes no new ones for work that has gone. */
  singleUseSupply?: number;
  previous: { total: number; peaks: Peaks };
}

export interface Total {
  total: number;
  /** The part of it that is needed now, and not just lingering. */
  pressing: number;
  peaks: Peaks;
  /** Whether `maxReplicas` or `maxAgents` keeps it below the need. */
  limitedBy: '' | 'maxReplicas' | 'maxAgents';
}

export function isFixed({ minReplicas = 0, maxReplicas }: Autoscaling): boolean {
  return minReplicas === maxReplicas;
}

/** How many agents all clusters together should run. It grows at once, and shrinks after `scaleDownDelay`. */
export function decideTotal({
  now,
  settings,
  demand,
  floors,
  held,
  signsOfLife,
  room,
  singleUseSupply,
  previous,
}: TotalInput): Total {
  const { minReplicas = 0, spareReplicas = DEFAULT_SPARES, schedules = [] } = settings;
  const spares = Math.max(spareReplicas, demand.blind ? 1 : 0);
  const need = Math.max(0, Math.max(demand.work + spares, demand.policyJob ? 1 : 0) - demand.covered);

  const delayMs = durationMs(settings.scaleDownDelay ?? DEFAULT_SCALE_DOWN_DELAY);
  const justified = Math.max(need, Math.min(previous.total, (demand.workAtMost ?? 0) + spares - demand.covered));
  const peaks = [
    ...previous.peaks.filter((peak) => peak.need > justified && now - peak.at < delayMs),
    { need: justified, at: now },
  ];
  // Doubt holds the total but does not restart the delay, or one failed request an hour would keep a fleet large for good.
  const kept = Math.max(peaks[0]?.need ?? need, demand.mayShrink ? 0 : previous.total);
  const lingering = Math.min(kept, singleUseSupply ?? Infinity);

  const most = Math.max(maxReplicasOf(settings, floors), signsOfLife);
  const wanted = Math.min(most, Math.max(need, minReplicas, held, scheduledMinimum(schedules, now)));
  const total = Math.min(most, room, Math.max(wanted, lingering));
  const limitedBy = total < wanted ? 'maxAgents' : need > most && !isFixed(settings) ? 'maxReplicas' : '';
  return { total, pressing: Math.min(total, wanted), peaks, limitedBy };
}
