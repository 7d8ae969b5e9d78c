import { type Agent, isActive } from '../hcp/agents';
import type { AgentReading, QueueReading } from './feed';
import { isOffBeat } from './heartbeat';
import type { Demand } from './total';

/** Idle agents of other people that leave runs waiting this long evidently do not take them. */
const OUTSIDERS_DISTRUSTED_MS = 90_000;

/** A run that waits longer than this beside idle agents is held by something else, and no longer keeps them. */
const BACKLOG_HOLDS_MS = 300_000;

export type PodState = 'running' | 'terminating' | 'stopped';

/** One share's agents, sorted by what can be counted on. */
export interface Census {
  /** Registered, heard from, and taking jobs. */
  serving: Agent[];
  /** Told to stop, and finishing a job. */
  draining: Agent[];
  /** Listed as idle or busy, but not heard from for too long. */
  silent: Agent[];
  /** Those that have stopped, whatever the list still says. */
  gone: Agent[];
}

export interface Sight {
  /** The state of the Pod with this name. Leave it out where Pods cannot be seen. */
  podState?: (name: string) => PodState;
  /** Pings up to this time prove nothing. */
  distrustUntil?: number;
}

export function takeCensus(
  agents: Agent[],
  reading: AgentReading,
  { podState, distrustUntil = 0 }: Sight = {},
): Census {
  const census: Census = { serving: [], draining: [], silent: [], gone: [] };
  // A container that restarts leaves an older record with its Pod's name.
  const latest = new Map<string, Agent>();
  for (const agent of podState ? agents : []) {
    if (isActive(agent) && agent.lastPingAt >= (latest.get(agent.name)?.lastPingAt ?? 0)) latest.set(agent.name, agent);
  }
  for (const agent of agents) {
    const state = podState?.(agent.name) ?? 'running';
    const heard = agent.lastPingAt > distrustUntil && isHeard(agent, reading);
    if (state === 'stopped' || (!isActive(agent) && agent.status !== 'unknown')) census.gone.push(agent);
    else if (podState && (latest.get(agent.name) ?? agent) !== agent) census.gone.push(agent);
    else if (!heard || !isActive(agent)) census.silent.push(agent);
    else if (state === 'running') census.serving.push(agent);
    else if (agent.status === 'busy') census.draining.push(agent);
    else census.gone.push(agent);
  }
  return census;
}

export function isHeard({ lastPingAt }: Agent, { at, silenceLimitMs }: AgentReading): boolean {
  return at - lastPingAt < silenceLimitMs;
}

export function busyIn(agents: Agent[]): Agent[] {
  return agents.filter(({ status }) => status === 'busy');
}

export interface Pool {
  /** The shares' agents, and those of deployments that something else scales from our count. */
  own: Agent[];
  draining: Agent[];
  /** Single-execution agents that have stopped, each after a job. */
  spent: Agent[];
  outside: Agent[];
  queue?: QueueReading;
  heartbeatMs: number;
  fresh: boolean;
  blind: boolean;
}

/** Joins the two readings. They are of different moments, so each job is followed by its agent's ID from one to the other. */
export function measureDemand({ own, draining, spent, outside, queue, heartbeatMs, fresh, blind }: Pool): Demand {
  const before = new Map(queue?.agentsBefore.map((agent) => [agent.id, agent]));
  const busy = [...busyIn(own), ...draining, ...busyIn(outside)];
  const stillBusy = busy.filter(({ id }) => before.get(id)?.status === 'busy');
  const servedSince = spent.filter(({ id }) => (before.get(id)?.status ?? 'idle') === 'idle').length;
  // The end of a job often queues the next, which the same agent may have taken by now. The next reading settles it.
  const restarted = stillBusy.filter((agent) => isOffBeat(before.get(agent.id) ?? agent, agent, heartbeatMs));
  const { waiting = 0, arrived = 0 } = queue ?? {};
  const work = Math.max(busy.length, stillBusy.length + waiting - servedSince - Math.min(arrived, restarted.length));

  const counted = new Set([...own, ...draining, ...outside].map(({ id }) => id));

  // Above zero once a run has been left waiting from one reading to the next.
  const backlogMs = queue ? queue.at - (queue.oldestSince ?? queue.at) : 0;
  const helpers = backlogMs > OUTSIDERS_DISTRUSTED_MS ? busyIn(outside) : outside;
  return {
    waiting: work - busy.length,
    busy: busy.length,
    work,
    workAtMost:
      waiting > 0 ? busyIn(queue?.agentsBefore ?? []).filter(({ id }) => counted.has(id)).length + waiting : undefined,
    covered: helpers.length + draining.length,
    external: outside.length,
    policyJob: queue?.policyJob ?? false,
    blind,
    mayShrink: fresh && (backlogMs === 0 || backlogMs > BACKLOG_HOLDS_MS),
  };
}
