/** Why Pods do not become agents. The message holds no Pod name or time, so the same problem reads the same. */
export interface Trouble {
  reason: string;
  message: string;
}

/** What a cluster shows at one moment. */
export interface Evidence {
  asked: number;
  delivered: number;
  /** How many of its agents have registered so far. Any rise is progress. */
  registrations: number;
  /** We cannot act on it at all. */
  blocked?: Trouble;
  /** Direct evidence against its Pods, which counts only while it is short of agents. */
  trouble?: Trouble;
  /** How long it may stay short with no progress and no such evidence. */
  patienceMs: number;
  /** Being short is not its fault: the readings are stale, or the organization is at its agent limit. */
  excused: boolean;
}

export interface Health {
  state: 'Healthy' | 'Failing' | 'Recovering';
  since: number;
  trouble?: Trouble;
  /** Unless healthy: the agents that we count on from it. The others cover the rest of its share. */
  held: number;
  /** When it last delivered no more than `held`. */
  heldAt: number;
  /** When it last delivered in full or made progress. */
  progressAt: number;
  registrations: number;
  /** Recent failures. Each doubles the time for which it must do well before its cover is withdrawn. */
  strikes: number;
}

const FIRST_HOLD_MS = 30_000;
const LONGEST_HOLD_MS = 600_000;
const STRIKES_EXPIRE_MS = 1_800_000;

const NOT_DELIVERING: Trouble = { reason: 'NotDelivering', message: 'the agents asked of it have not registered' };

export function healthy(now: number): Health {
  return { state: 'Healthy', since: now, held: 0, heldAt: now, progressAt: now, registrations: 0, strikes: 0 };
}

/** One rule covers every failure: a cluster that does not deliver its share is held at what it delivers. */
export function judge(previous: Health, evidence: Evidence, now: number): Health {
  const { asked, delivered, registrations, blocked, trouble, patienceMs, excused } = evidence;
  const short = delivered < asked;
  const doingWell = !short || (registrations > previous.registrations && !trouble);
  const progressAt = doingWell || excused ? now : previous.progressAt;
  const overdue = now - progressAt > patienceMs ? NOT_DELIVERING : undefined;
  const fault = blocked ?? (short && !excused ? (trouble ?? overdue) : undefined);

  const strikes = previous.state === 'Healthy' && now - previous.since > STRIKES_EXPIRE_MS ? 0 : previous.strikes;
  const holdMs = Math.min(FIRST_HOLD_MS * 2 ** Math.max(0, strikes - 1), LONGEST_HOLD_MS);
  // What we count on falls at once, and rises only to what has lasted.
  const settled = delivered <= previous.held || previous.state === 'Healthy' || now - previous.heldAt >= FIRST_HOLD_MS;
  const next = { ...previous, registrations, progressAt, strikes, ...(settled && { held: delivered, heldAt: now }) };

  if (previous.state === 'Failing') {
    if (!blocked && doingWell) return { ...next, state: 'Recovering', since: now, trouble: undefined };
    return { ...next, trouble: blocked ?? trouble ?? previous.trouble };
  }
  if (fault) return { ...next, state: 'Failing', since: now, trouble: fault, strikes: strikes + 1 };
  if (previous.state === 'Recovering') {
    // Cover is withdrawn in one step at the end, not bit by bit as agents come back.
    const held = Math.min(previous.held, delivered);
    return doingWell && now - previous.since >= holdMs ? { ...next, state: 'Healthy', since: now } : { ...next, held };
  }
  return next;
}
