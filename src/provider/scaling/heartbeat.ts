import { type Agent, isActive } from '../hcp/agents';

const SLOWEST_MS = 120_000;
/** Shorter gaps come from a change of job, or from a correction of the clock offset. */
const FASTEST_MS = 3_000;
const SAMPLES_KEPT = 32;
const SAMPLES_NEEDED = 3;

/** The gaps between agents' pings, with those that two readings show added. The period is not documented. */
export function withPingGaps(gaps: number[], before: Agent[], after: Agent[]): number[] {
  const earlier = new Map(before.map((agent) => [agent.id, agent]));
  const seen = after.flatMap((agent) => {
    const previous = earlier.get(agent.id);
    const gap = previous?.status === agent.status && isActive(agent) ? agent.lastPingAt - previous.lastPingAt : 0;
    return gap >= FASTEST_MS && gap <= SLOWEST_MS * 1.1 ? [gap] : [];
  });
  return seen.length === 0 ? gaps : [...gaps, ...seen].slice(-SAMPLES_KEPT);
}

/** How long an agent may go without a ping before we stop counting on it. HCP Terraform itself waits far longer. */
export function silenceLimitMs(gaps: number[]): number {
  const heartbeatMs = gaps.length < SAMPLES_NEEDED ? SLOWEST_MS : Math.max(...gaps);
  return heartbeatMs * 1.4 + 5_000;
}
