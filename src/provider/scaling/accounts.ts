import { isDeepStrictEqual } from 'node:util';
import type { Proxy } from '../../../apis/provider-config';
import { type Budgets, createBudgets, type Rate } from '../hcp/budget';
import { HcpClient, type HcpOptions } from '../hcp/client';
import { openOrganization, type Organization } from '../hcp/organization';
import { Shared } from '../runtime/shared';
import { AgentPoller } from './agent-poller';
import { Feed } from './feed';
import { RunPoller } from './run-poller';

const POOL_NAMES_TTL_MS = 300_000;
const NAMELESS_RETRY_MS = 5_000;
const RUN_NAMES_TTL_MS = 60_000;
const LICENCE_COUNT_TTL_MS = 60_000;

export interface Access {
  address: string;
  organization: string;
  token: string;
  caBundle?: string;
  proxy?: Proxy;
  rates: Record<keyof Budgets, Rate>;
}

/** One organization as one credential sees it, with the pollers that serve all its pools. */
export class Account {
  readonly agentPoller: AgentPoller;
  readonly runPoller: RunPoller;
  readonly #feeds = new Shared<Feed>();
  readonly #poolNames = new Map<string, { name?: string; at: number; reading?: Promise<string | undefined> }>();
  readonly #runs = new Map<string, { byAgent: Map<string, string>; at: number }>();
  #agentCounts = { byPool: new Map<string, number>(), at: 0 };

  constructor(readonly hcp: Organization) {
    const feeds = (): Feed[] => this.#feeds.all();
    this.runPoller = new RunPoller(hcp, feeds);
    this.agentPoller = new AgentPoller(hcp, feeds, (feed) => this.runPoller.agentsRead(feed));
  }

  /** The pool is polled for as long as some user follows it. */
  follow(user: string, poolId: string): Feed {
    const feed = this.#feeds.hold(user, poolId, () => new Feed(poolId, () => this.agentPoller.kick()));
    if (!feed.agents) this.agentPoller.kick();
    return feed;
  }

  unfollow(user: string): void {
    this.#feeds.release(user);
  }

  /** Undefined if the pool is gone. A known name is refreshed in the background, so that scaling never waits for it. */
  async poolName(id: string): Promise<string | undefined> {
    const known = this.#poolNames.get(id) ?? { at: 0 };
    this.#poolNames.set(id, known);
    if (Date.now() - known.at > (known.name ? POOL_NAMES_TTL_MS : NAMELESS_RETRY_MS)) {
      known.at = Date.now();
      known.reading = this.hcp.pools.get(id).then((pool) => (known.name = pool?.name));
      known.reading.catch(() => undefined);
    }
    return known.name ?? known.reading;
  }

  notePoolName(id: string, name: string): void {
    this.#poolNames.set(id, { name, at: Date.now() });
  }

  /** Which run each busy agent has, as far as is known. It is only for messages, so it never makes its caller wait. */
  runsByAgent(poolId: string): Map<string, string> {
    const known = this.#runs.get(poolId) ?? { byAgent: new Map<string, string>(), at: 0 };
    this.#runs.set(poolId, known);
    if (Date.now() - known.at > RUN_NAMES_TTL_MS) {
      known.at = Date.now();
      this.poolName(poolId)
        .then(async (name) => name && (known.byAgent = await this.hcp.runs.byAgentName(name)))
        .catch(() => undefined);
    }
    return known.byAgent;
  }

  /** The licence slots that the organization's other pools use, or are about to. Unfollowed ones lag by a minute. */
  slotsOutside(poolId: string): number {
    if (Date.now() - this.#agentCounts.at > LICENCE_COUNT_TTL_MS) {
      this.#agentCounts.at = Date.now();
      // On failure the last counts stand, and the agent readings, which fail likewise, report it.
      this.hcp.pools.list().then(
        (pools) => (this.#agentCounts.byPool = new Map(pools.map(({ id, agentCount }) => [id, agentCount]))),
        () => undefined,
      );
    }
    const { byPool } = this.#agentCounts;
    let slots = -(byPool.get(poolId) ?? 0);
    for (const count of byPool.values()) slots += count;
    for (const { poolId: id, agents, claims } of this.#feeds.all()) {
      if (!agents || id === poolId) continue;
      let claimed = 0;
      for (const count of claims.values()) claimed += count;
      slots += Math.max(agents.slots, claimed) - (byPool.get(id) ?? 0);
    }
    return slots;
  }

  close(): void {
    this.agentPoller.close();
    this.runPoller.close();
    void this.hcp.client.close();
  }
}

export class Accounts {
  readonly #accounts = new Shared<Account>((account) => account.close());
  /** HCP Terraform limits a user, so configs that share a token share its budgets, whatever else differs. */
  readonly #limits = new Shared<Budgets>();
  /** What each user of a budget allows. The strictest holds. */
  readonly #allowed = new Map<string, { budgets: Budgets; rates: Access['rates'] }>();
  readonly #held = new Map<string, Account>();

  constructor(
    private readonly hooks: {
      beforeWrite: () => void;
      onResponse: (organization: string, ...response: Parameters<NonNullable<HcpOptions['onResponse']>>) => void;
    },
  ) {}

  hold(user: string, { rates, organization, ...options }: Access): Account {
    const limitsKey = JSON.stringify([options.address, options.token]);
    const budgets = this.#limits.hold(user, limitsKey, () => createBudgets(rates));
    const before = this.#allowed.get(user);
    this.#allowed.set(user, { budgets, rates });
    if (before?.budgets !== budgets || !isDeepStrictEqual(before.rates, rates))
      this.#applyStrictest(budgets, before?.budgets);

    const account = this.#accounts.hold(user, JSON.stringify([organization, options]), () => {
      const { beforeWrite, onResponse } = this.hooks;
      const client = new HcpClient({
        ...options,
        budgets,
        beforeWrite,
        onResponse: onResponse.bind(null, organization),
      });
      return new Account(openOrganization(client, organization));
    });
    if (this.#held.get(user) !== account) this.#held.get(user)?.unfollow(user);
    this.#held.set(user, account);
    return account;
  }

  release(user: string): void {
    this.#held.get(user)?.unfollow(user);
    const budgets = this.#allowed.get(user)?.budgets;
    for (const map of [this.#held, this.#allowed]) map.delete(user);
    this.#applyStrictest(budgets);
    for (const shared of [this.#accounts, this.#limits]) shared.release(user);
  }

  all(): Account[] {
    return this.#accounts.all();
  }

  #applyStrictest(...changed: (Budgets | undefined)[]): void {
    const seen = new Set<Budgets>();
    for (const { budgets, rates } of this.#allowed.values()) {
      if (!changed.includes(budgets)) continue;
      for (const kind of ['general', 'runList'] as const) {
        const [rate, current] = [rates[kind], budgets[kind].rate];
        if (!seen.has(budgets) || rate.requests / rate.perMs < current.requests / current.perMs)
          budgets[kind].rate = rate;
      }
      seen.add(budgets);
    }
  }
}
