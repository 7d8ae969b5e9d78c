import { messageOf } from '../../observability/errors';
import { type Agent, LIVE_WINDOW_MS, SLOT_WINDOW_MS, usesSlot } from '../hcp/agents';
import type { Organization } from '../hcp/organization';
import { agentReading, type Feed } from './feed';
import { NO_PULSE, rhythmOf, takePulse } from './heartbeat';

const INTERVAL_MS = { hurried: 250, hot: 1_000, resting: 1_000, empty: 10_000, failing: 3_000 };
/** A long list in which nobody works is read less often: five seconds apart for a thousand agents. */
const REST_MS_PER_AGENT = 5;
/** When the budget cannot serve every pool on time, one that something waits for is read this much more often. */
const HOT_WEIGHT = 6;
/** The rest of the general budget is left for creating and checking things. */
const SHARE_OF_BUDGET = 0.75;
const WIDE_READING_EVERY_MS = 15_000;

interface Progress {
  startedAt: number;
  reading: boolean;
  wideAt: number;
}

/** Reads the agent lists of all of an account's pools, the most overdue first. */
export class AgentPoller {
  readonly #progress = new WeakMap<Feed, Progress>();
  #pulse = NO_PULSE;
  #nextStartAt = 0;
  #timer: NodeJS.Timeout | undefined;
  #inFlight = 0;
  #closed = false;

  constructor(
    private readonly hcp: Organization,
    private readonly feeds: () => Feed[],
    private readonly onReading: (feed: Feed) => void,
  ) {}

  /** The longest that a healthy pool should go unread. */
  get roundMs(): number {
    return Math.max(INTERVAL_MS.empty, this.feeds().length * this.#spacingMs * 3);
  }

  get #spacingMs(): number {
    const { requests, perMs } = this.hcp.client.budgets.general.rate;
    return perMs / requests / SHARE_OF_BUDGET;
  }

  /** Starts the next reading if one is due, and otherwise sleeps until one is. */
  kick(): void {
    clearTimeout(this.#timer);
    if (this.#closed || this.#inFlight >= this.hcp.client.budgets.general.rate.requests) return;
    const now = Date.now();
    const wakeAt = now < this.#nextStartAt ? this.#nextStartAt : this.#startMostUrgent(now);
    // A pool can turn hot at any time, so no sleep is longer than a hot pool's interval.
    this.#timer = setTimeout(() => this.kick(), Math.min(wakeAt - now, INTERVAL_MS.hot));
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  /** Returns when to look again. */
  #startMostUrgent(now: number): number {
    let next: { feed: Feed; urgency: number } | undefined;
    let wakeAt = Infinity;
    const overdueMs = (this.roundMs * 2) / 3;
    for (const feed of this.feeds()) {
      const { startedAt, reading } = this.#progressOf(feed);
      if (reading) continue;
      const state = stateOf(feed, startedAt, now);
      const restMs = state === 'resting' ? (feed.agents?.agents.length ?? 0) * REST_MS_PER_AGENT : 0;
      const dueAt = startedAt + Math.max(INTERVAL_MS[state], Math.min(restMs, INTERVAL_MS.empty));
      const weight = state === 'hot' || state === 'hurried' ? HOT_WEIGHT : 1;
      // However quiet a pool is, it goes first before its reading would count as stale.
      const urgency = now - startedAt > overdueMs ? now - startedAt : ((now - startedAt) / INTERVAL_MS[state]) * weight;
      if (dueAt > now) wakeAt = Math.min(wakeAt, dueAt);
      else if (!next || urgency > next.urgency) next = { feed, urgency };
    }
    if (!next) return wakeAt;
    this.#nextStartAt = now + this.#spacingMs;
    void this.#read(next.feed);
    return this.#nextStartAt;
  }

  async #read(feed: Feed): Promise<void> {
    const progress = this.#progressOf(feed);
    const at = (progress.startedAt = Date.now());
    const previous = feed.agents?.agents ?? [];
    // An agent that has stopped pinging drops out of the narrow window while it still holds a licence slot.
    const fading = (agent: Agent): boolean => usesSlot(agent) && at - agent.lastPingAt > LIVE_WINDOW_MS - 5_000;
    const wide =
      !feed.agents || !!feed.agentFailure || (previous.some(fading) && at - progress.wideAt > WIDE_READING_EVERY_MS);
    progress.reading = true;
    this.#inFlight++;
    try {
      const { agents, complete } = await this.hcp.agents.list(feed.poolId, wide ? SLOT_WINDOW_MS : LIVE_WINDOW_MS);
      const mayHaveAgents = !feed.agents || previous.some((agent) => usesSlot(agent) && (wide || !fading(agent)));
      // An API token that has lost its rights may get an empty list in place of a refusal.
      if (
        agents.length === 0 &&
        mayHaveAgents &&
        (await this.hcp.pools.get(feed.poolId, 'scaling'))?.agentCount !== 0
      ) {
        throw new Error('the list is empty but the pool does not confirm it; check the permissions of the API token');
      }
      const listed = new Set(agents.map(({ id }) => id));
      const kept = previous.filter((agent) => !listed.has(agent.id) && (!complete || (!wide && fading(agent))));
      if (wide) progress.wideAt = at;
      if (feed.agents) this.#pulse = takePulse(this.#pulse, feed.agents, { at, agents });
      feed.agents = agentReading([...agents, ...kept], {
        at,
        doneAt: Date.now(),
        complete,
        ...rhythmOf(this.#pulse),
      });
      feed.agentFailure = undefined;
    } catch (error) {
      feed.agentFailure ??= { message: `cannot list the pool's agents: ${messageOf(error)}`, since: at };
    }
    progress.reading = false;
    this.#inFlight--;
    feed.notify();
    this.onReading(feed);
    this.kick();
  }

  #progressOf(feed: Feed): Progress {
    let progress = this.#progress.get(feed);
    if (!progress) this.#progress.set(feed, (progress = { startedAt: 0, reading: false, wideAt: 0 }));
    return progress;
  }
}

function stateOf(feed: Feed, startedAt: number, now: number): keyof typeof INTERVAL_MS {
  if (feed.agentFailure) return 'failing';
  if (feed.wantedSince >= startedAt) return 'hurried';
  if (feed.hotUntil > now) return 'hot';
  return feed.agents?.slots === 0 ? 'empty' : 'resting';
}
