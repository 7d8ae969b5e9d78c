import type { Agent } from '../hcp/agents';

const SLOWEST_MS = 120_000;
/** Shorter gaps may come from a correction of the clock offset, or from one short job following another. */
const FASTEST_MS: Record<string, number> = { idle: 3_000, busy: 20_000 };
const SAMPLES_NEEDED = 3;
const SPAN_MS = 600_000;

/** The longest gaps between pings in this span of time and the one before. Agents' period is not documented. */
export interface Pulse {
  samples: number;
  since: number;
  longestMs: number;
  earlierMs: number;
}

export const NO_PULSE: Pulse = { samples: 0, since: 0, longestMs: 0, earlierMs: 0 };

interface Sighting {
  at: number;
  agents: Agent[];
}

/** Adds the gaps that two readings show. It errs long: too short a period would take live agents for dead. */
export function takePulse(pulse: Pulse, before: Sighting, after: Sighting): Pulse {
  const earlier = new Map(before.agents.map((agent) => [agent.id, agent]));
  // Between readings that are further apart than half a gap, another ping may have come and gone.
  const shortestMs = 2 * (after.at - before.at);
  const gaps = after.agents.flatMap((agent) => {
    const previous = earlier.get(agent.id);
    const gap = previous?.status === agent.status ? agent.lastPingAt - previous.lastPingAt : 0;
    return gap >= Math.max(shortestMs, FASTEST_MS[agent.status] ?? Infinity) && gap <= SLOWEST_MS * 1.1 ? [gap] : [];
  });
  if (gaps.length === 0) return pulse;
  const span = after.at - pulse.since > SPAN_MS ? { since: after.at, longestMs: 0, earlierMs: pulse.longestMs } : pulse;
  return { ...span, samples: pulse.samples + gaps.length, longestMs: Math.max(span.longestMs, ...gaps) };
}

/** The period, and how long an agent may go without a ping before we stop counting on it. */
export function rhythmOf({ samples, longestMs, earlierMs }: Pulse): { heartbeatMs: number; silenceLimitMs: number } {
  const heartbeatMs = samples < SAMPLES_NEEDED ? SLOWEST_MS : Math.max(longestMs, earlierMs);
  return { heartbeatMs, silenceLimitMs: heartbeatMs * 1.4 + 5_000 };
}

/** Whether it has pinged well before its heartbeat was due, as it does when a job ends or starts. */
export function isOffBeat(before: Agent, after: Agent, heartbeatMs: number): boolean {
  const gap = after.lastPingAt - before.lastPingAt;
  return gap > 0 && gap < heartbeatMs * 0.8;
}
