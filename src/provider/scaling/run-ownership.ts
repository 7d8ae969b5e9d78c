import type { Organization } from '../hcp/organization';
import type { QueuedRun } from '../hcp/runs';
import type { Feed } from './feed';

/** A pool with thousands of workspaces is a large answer, and workspaces seldom move. */
const REMEMBER_MS = 300_000;
const LIST_PATIENCE_MS = 1_000;

/**
 * Works out which pool each run waits for. A run names only its workspace, and a workspace that inherits its pool may not
 * name that either. Then the pools' own lists decide, and failing those, asking for one pool's runs at a time.
 */
export class Ownership {
  #poolOf = new Map<string, string>();
  #listed = false;
  #learnedAt = 0;
  #unplaced = false;
  readonly #askedAloneAt = new WeakMap<Feed, number>();

  constructor(private readonly hcp: Organization) {}

  async sort(runs: QueuedRun[], asked: Feed[]): Promise<{ byFeed: Map<Feed, QueuedRun[]>; unplaced: boolean }> {
    if (Date.now() - this.#learnedAt > REMEMBER_MS) {
      [this.#poolOf, this.#listed, this.#learnedAt] = [new Map<string, string>(), false, Date.now()];
    }
    const [only] = asked;
    if (only && asked.length === 1) {
      this.#askedAloneAt.set(only, Date.now());
      for (const { workspaceId } of runs) this.#poolOf.set(workspaceId, only.poolId);
      return { byFeed: new Map([[only, runs]]), unplaced: false };
    }

    const feeds = new Map(asked.map((feed) => [feed.poolId, feed]));
    const feedOf = ({ poolId, workspaceId }: QueuedRun): Feed | undefined =>
      feeds.get(poolId ?? '') ?? feeds.get(this.#poolOf.get(workspaceId) ?? '');
    if (!this.#listed && !runs.every(feedOf)) {
      this.#listed = true;
      // A slow list serves the next reading, so that this one's other runs need not wait for it.
      await Promise.race([this.#learnFromPools(), new Promise((resolve) => setTimeout(resolve, LIST_PATIENCE_MS))]);
    }
    const byFeed = new Map(asked.map((feed): [Feed, QueuedRun[]] => [feed, []]));
    for (const run of runs) {
      const feed = feedOf(run);
      if (feed) byFeed.get(feed)?.push(run);
    }
    this.#unplaced = !runs.every(feedOf);
    return { byFeed, unplaced: this.#unplaced };
  }

  async #learnFromPools(): Promise<void> {
    for (const { id, workspaces } of await this.hcp.pools.list().catch(() => [])) {
      for (const workspaceId of workspaces) this.#poolOf.set(workspaceId, id);
    }
  }

  /** While some run has no known pool: the pool that was asked alone longest ago. */
  nextSuspect(feeds: Feed[]): Feed | undefined {
    const askedAt = (feed: Feed): number => this.#askedAloneAt.get(feed) ?? 0;
    return this.#unplaced ? feeds.toSorted((a, b) => askedAt(a) - askedAt(b))[0] : undefined;
  }
}
