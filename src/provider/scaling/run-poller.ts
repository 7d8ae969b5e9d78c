import type { TargetWorkspace } from '../../../apis/autoscaling';
import { messageOf } from '../../observability/errors';
import type { Agent } from '../hcp/agents';
import { isRefusal } from '../hcp/errors';
import type { Organization } from '../hcp/organization';
import { POLICY_STATUS, type QueuedRun } from '../hcp/runs';
import { matchesWildcard } from '../wildcard';
import { busyIn, isHeard } from './census';
import type { Feed } from './feed';
import { Ownership } from './run-ownership';

/** How often runs are read while the agent list says that little can be waiting. */
const RELAXED_MS = 10_000;
/** An agent reading older than this says nothing about the queue. */
const AGENT_NEWS_MS = 2_500;
/** A pool with this many runs is read by itself, so that its pages hold up no other pool's answer. */
const HEAVY = 50;
/** Keeps the request's address well within what servers accept. */
const MAX_NAMES_LENGTH = 4_000;
const MAX_PAGES = 20;
/** A run list that used to answer must give 404 for this long before we believe that it is gone. */
const GONE_AFTER_MS = 60_000;

/** Reads the waiting runs of all of an account's pools together, since the run list allows so few requests. */
export class RunPoller {
  /** True for a server with no organization run list. */
  unavailable = false;
  readonly #ownership: Ownership;
  readonly #askedAt = new WeakMap<Feed, number>();
  readonly #firstSeen = new WeakMap<Feed, Map<string, number>>();
  #lastAskedAt = -Infinity;
  #answeredAt = -Infinity;
  #lastWasShared = false;
  #reading = false;
  #closed = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly hcp: Organization,
    private readonly feeds: () => Feed[],
  ) {
    this.#ownership = new Ownership(hcp);
  }

  /** The longest that a healthy pool should go unread. */
  get roundMs(): number {
    const turns = 1 + this.feeds().filter(isHeavy).length;
    return RELAXED_MS + 3 * turns * this.hcp.client.budgets.runList.rate.perMs;
  }

  /** Only a surge lets a pool's new agent reading bring the next run list forward of its even spacing. */
  agentsRead(feed: Feed): void {
    if (isSurging(feed) || this.#evenWaitMs <= 0) this.#kick();
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  get #evenWaitMs(): number {
    return this.#lastAskedAt + this.hcp.client.budgets.runList.rate.perMs - Date.now();
  }

  #kick(): void {
    clearTimeout(this.#timer);
    if (this.#reading || this.#closed) return;
    const feeds = this.feeds().filter((feed) => feed.interest && feed.agents);
    const waitMs = Math.max(this.hcp.client.budgets.runList.waitMs(), feeds.some(isSurging) ? 0 : this.#evenWaitMs);
    const batch = waitMs > 0 ? [] : this.#nextBatch(feeds);
    if (batch.length === 0) {
      this.#timer = setTimeout(() => this.#kick(), waitMs || 1_000);
      return;
    }
    this.#reading = true;
    void this.#read(batch).finally(() => {
      this.#reading = false;
      this.#kick();
    });
  }

  #nextBatch(feeds: Feed[]): Feed[] {
    const askedAt = (feed: Feed): number => this.#askedAt.get(feed) ?? 0;
    const queue = feeds.toSorted((a, b) => askedAt(a) - askedAt(b));
    const first = queue.find(
      (feed) => Date.now() - askedAt(feed) >= RELAXED_MS || (!this.unavailable && mayHaveNews(feed)),
    );
    if (!first) return [];
    if (isHeavy(first)) return [first];
    // Runs that no pool admits to are found by asking pools one by one, in every other turn.
    const suspect = this.#lastWasShared && this.#ownership.nextSuspect(queue);
    if (suspect) return [suspect];
    let length = 0;
    return queue.filter(
      (feed) => !isHeavy(feed) && (length += (feed.interest?.poolName.length ?? 0) + 3) <= MAX_NAMES_LENGTH,
    );
  }

  async #read(batch: Feed[]): Promise<void> {
    const at = (this.#lastAskedAt = Date.now());
    const before = new Map(batch.map((feed) => [feed, feed.agents?.agents ?? []]));
    const names = batch.flatMap(({ interest }) => interest?.poolName ?? []);
    const withWorkspaces = batch.length > 1 || batch.some(({ interest }) => interest?.targets?.some(({ id }) => !id));
    for (const feed of batch) this.#askedAt.set(feed, at);
    this.#lastWasShared = batch.length > 1;
    const runs = new Map<string, QueuedRun>();
    try {
      for (let page = 1, done = false; !done; page++) {
        const { runs: found, more } = await this.hcp.runs.waiting(names, { page, withWorkspaces });
        [this.#answeredAt, this.unavailable] = [Date.now(), false];
        for (const run of found) runs.set(run.id, run);
        const { byFeed, unplaced } = await this.#ownership.sort([...runs.values()], batch);
        const counted = batch.map((feed) => ({ feed, runs: narrowed(byFeed.get(feed) ?? [], feed.interest?.targets) }));
        const full = counted.every(({ feed, runs }) => runs.length >= (feed.interest?.cap ?? 0));
        const overflowing = batch.length > 1 && counted.some(({ runs }) => runs.length >= HEAVY);
        done = !more || full || overflowing || page === MAX_PAGES;
        for (const { feed, runs } of counted.filter(({ feed }) => feed.interest)) {
          this.#publish(feed, runs, { at, agentsBefore: before.get(feed) ?? [], complete: !more && !unplaced, done });
        }
      }
    } catch (error) {
      if (isRefusal(error, 404) && at - this.#answeredAt > GONE_AFTER_MS) this.unavailable = true;
      for (const feed of batch) {
        feed.queueFailure ??= { message: `cannot list the pool's runs: ${messageOf(error)}`, since: at };
        feed.notify();
      }
    }
  }

  #publish(
    feed: Feed,
    runs: QueuedRun[],
    reading: { at: number; agentsBefore: Agent[]; complete: boolean; done: boolean },
  ): void {
    const { at, agentsBefore, complete, done } = reading;
    // A run's plan and its apply are two jobs, each with a wait of its own.
    const waiting = runs.filter(({ status }) => status !== POLICY_STATUS).map(({ id, phase }) => `${id}/${phase}`);
    const { queue: last, queueFailure } = feed;
    feed.queueFailure = undefined;
    // A first page is news only if it shows more than we knew.
    if (!done && waiting.length <= (feed.queue?.waiting ?? -1)) return;
    const firstSeen = new Map(waiting.map((id) => [id, this.#firstSeen.get(feed)?.get(id) ?? at]));
    if (done && firstSeen.size > 0) this.#firstSeen.set(feed, firstSeen);
    else if (done) this.#firstSeen.delete(feed);
    const oldestSince = waiting.length > 0 ? Math.min(...firstSeen.values()) : undefined;
    const arrived = [...firstSeen.values()].filter((seenAt) => seenAt === at).length;
    const confirmAfter = arrived > 0 && busyIn(agentsBefore).length > 0 ? Date.now() : undefined;
    feed.queue = {
      at,
      agentsBefore,
      complete,
      doneAt: Date.now(),
      waiting: waiting.length,
      arrived,
      policyJob: waiting.length < runs.length,
      oldestSince,
      confirmAfter,
    };
    if (confirmAfter) feed.hurry();
    // One answer serves hundreds of pools, and for most it only says again that nothing waits.
    const stillEmpty = runs.length === 0 && last?.waiting === 0 && !last.policyJob && last.complete && complete;
    if (!stillEmpty || queueFailure) feed.notify();
  }
}

function isHeavy({ queue }: Feed): boolean {
  return (queue?.waiting ?? 0) >= HEAVY;
}

/** An idle agent would have taken a waiting run, so while one stays idle, little can wait. */
function mayHaveNews({ agents, queue, queueFailure }: Feed): boolean {
  if (!agents || !queue || queueFailure || queue.waiting > 0 || Date.now() - agents.at > AGENT_NEWS_MS) return true;
  return !agents.agents.some((agent) => agent.status === 'idle' && isHeard(agent, agents));
}

/** The last idle agent has just been taken, or runs are still arriving. That is worth the turns saved in quieter times. */
function isSurging({ agents, queue, queueFailure }: Feed): boolean {
  const anyIdle = (list: Agent[]): boolean => list.some(({ status }) => status === 'idle');
  if (!agents || !queue || queueFailure || anyIdle(agents.agents)) return false;
  return anyIdle(queue.agentsBefore) || queue.arrived > 0;
}

function narrowed(runs: QueuedRun[], targets: TargetWorkspace[] | undefined): QueuedRun[] {
  if (!targets?.length) return runs;
  return runs.filter(({ workspaceId, workspaceName = '' }) =>
    targets.some(({ id, name, wildcardName }) =>
      id ? id === workspaceId : matchesWildcard(wildcardName ?? name ?? '', workspaceName),
    ),
  );
}
