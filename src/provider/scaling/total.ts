import { type Autoscaling, maxReplicasOf } from '../../../apis/autoscaling';
import { durationMs } from '../../../apis/duration';
import { scheduledMinimum } from './schedule';

const DEFAULT_SPARES = 1;
const DEFAULT_SCALE_DOWN_DELAY = '30s';

/** The pool's work, counted once. */
export interface Demand {
  waiting: number;
  busy: number;
  /** Jobs that have an agent or want one. Unlike `busy + waiting`, it never counts a picked-up run twice. */
  work: number;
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
  signsOfLife,
  room,
  singleUseSupply,
  previous,
}: TotalInput): Total {
  const { minReplicas = 0, spareReplicas = DEFAULT_SPARES, schedules = [] } = settings;
  const spares = Math.max(spareReplicas, demand.blind ? 1 : 0);
  const need = Math.max(0, Math.max(demand.work + spares, demand.policyJob ? 1 : 0) - demand.covered);

  const delayMs = durationMs(settings.scaleDownDelay ?? DEFAULT_SCALE_DOWN_DELAY);
  const latest = demand.mayShrink ? need : Math.max(need, previous.total);
  const peaks = [
    ...previous.peaks.filter((peak) => peak.need > latest && now - peak.at < delayMs),
    { need: latest, at: now },
  ];
  const lingering = Math.min(peaks[0]?.need ?? need, singleUseSupply ?? Infinity);

  const most = Math.max(maxReplicasOf(settings, floors), signsOfLife);
  const least = Math.max(minReplicas, floors, scheduledMinimum(schedules, now));
  const bounded = Math.min(most, Math.max(least, need, lingering));
  const total = Math.min(bounded, room);
  const limitedBy =
    total < Math.min(most, Math.max(least, need))
      ? 'maxAgents'
      : need > most && !isFixed(settings)
        ? 'maxReplicas'
        : '';
  return { total, peaks, limitedBy };
}
