import type { Autoscaling } from '../../../apis/autoscaling';
import { allocate, type Slot } from './allocate';
import { type Health, healthy, judge, type Trouble } from './health';
import { decideTotal, type Demand, isFixed, type Peaks } from './total';

/** We see a local cluster's Pods, which show most faults sooner. A peer has only this time to go by. */
const PATIENCE_MS = { local: 120_000, peer: 60_000 };
/** More Pods would fail in the same way. Pending ones, by contrast, make a node autoscaler add nodes. */
const FUTILE = ['ImagePullFailed', 'Crashing', 'NotRegistering', 'PodMisconfigured'];
const LAST_RESORT = Number.MAX_SAFE_INTEGER;

/** One cluster's part in a pool: its settings, and what it shows now. */
export interface Share {
  key: string;
  weight: number;
  priority: number;
  min: number;
  max: number;
  /** `paused` is a local one that we may not change. */
  role: 'local' | 'peer' | 'paused' | 'lost';
  /** It is being drained or deleted, and keeps agents only until others have taken over. */
  leaving: boolean;
  /** In Job mode: its Pods that have not ended. */
  singleUseSupply?: number;
  /** Agents that are registered, heard from and not draining. */
  delivered: number;
  /** Its Pods have yet to be looked at, so some of those agents may have been told to stop. */
  unchecked?: boolean;
  /** Agents that have missed their pings, as all do in an outage of HCP Terraform. */
  silent?: number;
  busy: number;
  registrations: number;
  blocked?: Trouble;
  trouble?: Trouble;
}

export interface PlanInput {
  now: number;
  settings: Autoscaling;
  shares: Share[];
  demand: Demand;
  /** Whether the agent reading is recent. Without that, no cluster is blamed for being short. */
  agentsKnown: boolean;
  /** With `maxAgents`: that number, and the slots that anything but the shares' delivered agents holds. */
  licence?: { slots: number; usedByOthers: number };
  /** The whole fleet is going, so nobody waits for replacements. */
  closing: boolean;
}

export interface SharePlan {
  /** What the split asks of it. */
  asked: number;
  /** What it is judged by. A peer owes only what its own control plane must also have asked of it. */
  owed: number;
  /** What it should run now: more than `asked` while agents are busy, or their replacements have not registered. */
  desired: number;
  health: Health;
  /** Its part of the total, without what it is asked for as a probe. */
  count: number;
  /** Its part of the pool's minimum, which must last without the control plane. */
  standing: number;
}

/** A decision, and all that the next one remembers. */
export interface Plan {
  total: number;
  limitedBy: string;
  /** The licence has no slot for an extra agent, so replacing one means stopping one first. */
  tight: boolean;
  /** Every slot is taken. */
  atLimit: boolean;
  shares: Map<string, SharePlan>;
  peaks: Peaks;
  /** The settings and health that the split was made for. When they change, it is made afresh. */
  terms: string;
}

function sum<T>(items: T[], of: (item: T) => number): number {
  return items.reduce((all, item) => all + of(item), 0);
}

/** Decides how many agents each cluster runs. It is pure: the same input and previous plan give the same plan. */
export function plan(input: PlanInput, previous?: Plan): Plan {
  const { now, settings, demand, licence, closing } = input;
  const shares = input.shares.toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const staying = shares.filter(({ leaving }) => !leaving);
  const withPeers = shares.some(({ role }) => role === 'peer');
  const signOfLife = (share: Share): number => (withPeers && share.role !== 'lost' ? 1 : 0);
  const floorOf = (share: Share): number =>
    share.leaving ? 0 : Math.min(share.max, Math.max(share.min, signOfLife(share)));

  const delivered = sum(shares, (share) => share.delivered);
  const before = previous ?? { total: delivered, peaks: [{ need: delivered, at: now }] };
  const free = licence ? licence.slots - licence.usedByOthers : Infinity;
  const atLimit = delivered >= free;
  const singleUse = !withPeers && staying.length > 0 && staying.every((share) => share.singleUseSupply !== undefined);
  const { total, pressing, peaks, limitedBy } = decideTotal({
    now,
    settings,
    demand,
    floors: sum(staying, floorOf),
    held: sum(staying, (share) => Math.max(floorOf(share), withPeers ? 0 : share.busy)),
    signsOfLife: sum(staying, signOfLife),
    // Slots that dead agents hold will be freed, so they stop growth but shrink nothing.
    room: Math.max(free, Math.min(before.total, licence?.slots ?? Infinity)),
    singleUseSupply: singleUse ? sum(shares, (share) => share.singleUseSupply ?? share.delivered) : undefined,
    previous: before,
  });
  const placeable = closing
    ? 0
    : Math.min(
        total,
        sum(staying, ({ max }) => max),
      );

  const judged = shares.map((share) => {
    const last = previous?.shares.get(share.key);
    const patienceMs = PATIENCE_MS[share.role === 'peer' ? 'peer' : 'local'];
    const evidence = { ...share, asked: last?.owed ?? 0, patienceMs, excused: atLimit || !input.agentsKnown };
    const judgeable = share.role === 'local' || share.role === 'peer';
    return { ...share, last, health: judgeable ? judge(last?.health ?? healthy(now), evidence, now) : healthy(now) };
  });
  const terms = JSON.stringify(judged.map((s) => [s.key, s.weight, s.priority, s.role, s.leaving, isHealthy(s)]));
  // Control planes that never talk agree only on a split that has no memory. A fixed total needs none.
  const remembers = !withPeers && !isFixed(settings) && terms === previous?.terms;

  const slotOf = (share: Judged, trusted = isHealthy(share)): Slot => {
    const { key, weight, role, leaving, health } = share;
    const base = { key, weight, priority: leaving ? LAST_RESORT : share.priority, floor: floorOf(share) };
    if (role === 'lost') return { ...base, cap: 0, pinned: 0 };
    if (role === 'paused') return { ...base, cap: share.delivered, pinned: share.delivered };
    const cap = trusted ? share.max : Math.min(share.max, health.held);
    const pinned = withPeers || leaving ? 0 : Math.min(cap, share.blocked && !trusted ? health.held : share.busy);
    return { ...base, cap, pinned, previous: remembers ? (share.singleUseSupply ?? share.last?.count) : undefined };
  };
  const counts = allocate(
    placeable,
    judged.map((share) => slotOf(share)),
  );
  const uncovered = sum([...counts.values()], (count) => count) < placeable;

  // The split that the settings alone give, wherever the agents and their jobs are now.
  const afresh = (size: number, trusts: (share: Judged) => boolean): Map<string, number> =>
    allocate(
      size,
      judged.map((share) => ({ ...slotOf(share, trusts(share)), pinned: 0, previous: undefined })),
    );
  const minimum = Math.min(placeable, Math.max(settings.minReplicas ?? 0, sum(staying, floorOf)));
  const lasting = afresh(minimum, isHealthy);

  const planned = judged.map((share) => {
    const [count, standing] = [counts.get(share.key) ?? 0, lasting.get(share.key) ?? 0];
    const dueOf = (size: number, trusts: (other: Judged) => boolean): number =>
      afresh(size, (other) => other === share || trusts(other)).get(share.key) ?? 0;
    const probe = isHealthy(share) || placeable === 0 ? 0 : probeSize(share, dueOf(placeable, isHealthy), uncovered);
    const asked = Math.max(count, probe);
    // How long agents linger and cover lasts depends on what each control plane happened to see.
    const agreed = share.role === 'peer' ? dueOf(pressing, ({ health }) => health.state !== 'Failing') : asked;
    return { ...share, count, standing, asked, owed: Math.min(asked, agreed) };
  });

  return {
    total,
    limitedBy: limitedBy || (!closing && placeable < total && shares.length > 0 ? 'clusters.maxReplicas' : ''),
    tight: total >= free,
    atLimit,
    shares: makeBeforeBreak(planned, placeable, atLimit),
    peaks,
    terms,
  };
}

type Judged = Share & { health: Health; last?: SharePlan };

function isHealthy({ health }: Judged): boolean {
  return health.state === 'Healthy';
}

/** A cluster whose Pods are doomed gets one more than it delivers. Asked for none, it would pass for healed. */
function probeSize({ role, health, delivered, leaving, max }: Judged, due: number, uncovered: boolean): number {
  const futile = role === 'local' && !leaving && FUTILE.includes(health.trouble?.reason ?? '');
  return futile && !uncovered ? Math.min(Math.max(due, 1), delivered + 1, max) : due;
}

/** A cluster gives up registered agents only as far as the pool has them to spare. */
function makeBeforeBreak(
  shares: (Judged & Omit<SharePlan, 'desired'>)[],
  needed: number,
  atLimit: boolean,
): Map<string, SharePlan> {
  // Agents that an earlier plan let go of may still be listed.
  const keptBy = (share: Judged, agents = share.delivered): number =>
    share.role === 'local' && !share.blocked ? Math.min(agents, share.last?.desired ?? Infinity) : share.delivered;
  const awaitsSlot =
    atLimit && shares.some((share) => share.health.state !== 'Failing' && share.delivered < share.asked);
  let spare = sum(shares, (share) => (share.unchecked ? 0 : keptBy(share))) - needed + (awaitsSlot ? 1 : 0);

  const leavingFirst = shares.toSorted((a, b) => Number(b.leaving) - Number(a.leaving));
  return new Map(
    leavingFirst.map((share) => {
      const { key, asked, owed, count, standing, health, role, leaving, blocked } = share;
      const least = Math.max(asked, leaving ? 0 : share.busy);
      const kept = Math.max(least, keptBy(share, share.delivered + (spare < 0 ? (share.silent ?? 0) : 0)));
      const released = role === 'local' && !blocked ? Math.max(0, Math.min(kept - least, spare)) : 0;
      spare -= released;
      return [key, { asked, owed, count, standing, health, desired: role === 'peer' ? asked : kept - released }];
    }),
  );
}
