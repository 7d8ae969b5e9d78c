import type { Target } from '../clusters/target';
import { LABEL } from '../marks';
import type { Account } from '../scaling/accounts';
import type { Feed } from '../scaling/feed';
import type { Trouble } from '../scaling/health';
import type { MemberView } from '../scaling/members';
import { EarlierPools } from './earlier-pools';
import { anchorName, tokenLabel } from './names';
import { hasEnded, isLive, podState } from './pods';
import { fallbackIn, type Revision } from './revision';
import { heldTokens } from './secrets';
import { type Stock, takeStock } from './stock';

/** Trouble is judged by the age of Pods, so even a stock in which nothing has changed is taken again after this. */
const STOCK_TTL_MS = 1_000;

/** What we keep in memory about one AgentDeployment between passes. All of it is rebuilt after a restart. */
export class Site {
  role: MemberView['role'] = 'local';
  target: Target | undefined;
  feed: Feed | undefined;
  /** Whether the workloads in the cluster are its own, once it has looked. */
  ownership: 'none' | 'ours' | 'foreign' | undefined;
  wanted: Revision | undefined;
  /** Undefined until a scaler or `replicas` has said. */
  desired: number | undefined;
  /** Why the last pass could not act at all. */
  blocked: Trouble | undefined;
  /** Why the last pass could not do all that it meant to. */
  hindrance: Trouble | undefined;
  refusal: (Trouble & { revision: string }) | undefined;
  readonly expected = new Set<string>();
  /** What we last set each Deployment to, by its UID. */
  readonly replicas = new Map<string, number>();
  /** Dead agents whose records we have asked to delete. */
  forgotten = new Set<string>();
  /** When status last got new counts, and whether newer ones are waiting. */
  countedAt = 0;
  countsPending = false;
  /** The role and ownership that its AgentToken last heard of. */
  toldToken = '';
  /** When this falls, a token may have been released. */
  secretCount = 0;
  readonly earlierPools = new EarlierPools(() => {
    this.#stock = undefined;
    this.on.readingCame(false);
  });
  readonly #registered = new Set<string>();
  #stock: { value: Stock; at: number } | undefined;
  #fallback: Revision | undefined;
  #agentStates = '';
  #stopTarget: (() => void) | undefined;
  #stopFeed: (() => void) | undefined;

  constructor(
    readonly cluster: string,
    readonly prefix: string,
    private readonly on: { clusterChanged: () => void; readingCame: (changed: boolean) => void },
  ) {}

  attach(target: Target | undefined): void {
    if (target === this.target) return;
    this.#stopTarget?.();
    this.earlierPools.leave();
    [this.target, this.#stock] = [target, undefined];
    this.#stopTarget = target?.listen(this.prefix, () => {
      this.#stock = undefined;
      this.on.clusterChanged();
    });
  }

  follow(feed: Feed | undefined): void {
    if (feed === this.feed) return;
    this.#stopFeed?.();
    [this.feed, this.#stock] = [feed, undefined];
    this.#stopFeed = feed?.listen(() => {
      const states =
        feed.agents?.byPrefix
          .get(this.prefix)
          ?.map(({ id, status }) => id + status)
          .join() ?? '';
      const changed = states !== this.#agentStates;
      [this.#agentStates, this.#stock] = [states, undefined];
      this.on.readingCame(changed);
    });
  }

  /** It is remembered, so that deleting the anchor during a bad rollout does not make the bad revision the proven one. */
  get fallback(): Revision | undefined {
    const { target } = this;
    const anchor = target?.secrets.get({ name: anchorName(this.prefix), namespace: target.namespace });
    return (this.#fallback = fallbackIn(anchor) ?? this.#fallback);
  }

  /** An agent in an earlier pool can simply be told to stop after its job, unless that signal could kill it. */
  followEarlierPools(account: Account): void {
    const { pods, unread } = this.stock();
    const atRisk = [...unread].flatMap((name) => pods.get(name) ?? []).filter((pod) => pod.fragile && isLive(pod));
    const labels = new Set(atRisk.map(({ metadata }) => metadata.labels?.[LABEL.token]));
    this.earlierPools.follow(
      account,
      this.#earlierTokens().flatMap(({ id, poolId }) => (labels.has(tokenLabel(id)) ? poolId : [])),
    );
  }

  stock(): Stock {
    if (!this.target) throw new Error(`cluster "${this.cluster}" is not connected`);
    const now = Date.now();
    if (!this.#stock || now - this.#stock.at > STOCK_TTL_MS) {
      const value = takeStock(this.target, this.prefix, {
        earlierPools: new Map(
          this.#earlierTokens().map(({ id, poolId }) => [tokenLabel(id), this.earlierPools.feedOf(poolId)?.agents]),
        ),
        reading: this.feed?.agents,
        registered: this.#registered,
        now,
      });
      this.#stock = { value, at: now };
    }
    return this.#stock.value;
  }

  /** Whether another agent reading with no news in it could change nothing. */
  get atRest(): boolean {
    if (!this.target || this.blocked || this.ownership !== 'ours') return !this.countsPending;
    const lots = [...this.stock().lots.values()];
    const steady = lots.every(
      ({ size, serving, pods, finished }) => serving === size && pods.length === size && finished.length === 0,
    );
    const size = lots.reduce((sum, lot) => sum + lot.size, 0);
    return (
      steady && size === (this.desired ?? size) && this.wanted?.name === this.fallback?.name && !this.countsPending
    );
  }

  /** Every Pod has ended, and none has been asked for. */
  get drained(): boolean {
    return [...this.stock().lots.values()].every(({ size, pods }) => size === 0 && pods.every(hasEnded));
  }

  /** Agents that fail or stop by themselves may have lost their token, which only HCP Terraform can tell. */
  get tokenInDoubt(): boolean {
    const { census, pods } = this.stock();
    const died = census.gone.some(({ name, status }) => status !== 'exited' && pods.has(name));
    return died || this.view().trouble !== undefined;
  }

  view(): MemberView {
    const { cluster, prefix, role, target, wanted, fallback } = this;
    const blocked = target?.problem ? { reason: 'Unreachable', message: target.problem } : this.blocked;
    const known = {
      cluster,
      prefix,
      role,
      blocked,
      distrustUntil: target?.failedAt,
      revision: wanted?.name,
      tokenId: wanted?.tokenId,
      wantsTurn: this.#wantsTurn(),
    };
    if (!target || blocked || this.ownership !== 'ours') {
      return { ...known, ready: role === 'peer', pods: 0, rollingOut: false, trouble: this.hindrance };
    }
    const { lots, pods } = this.stock();
    const troubleOf = (revision?: Revision): Trouble | undefined =>
      revision && (this.refusal?.revision === revision.name ? this.refusal : lots.get(revision.name)?.trouble);
    const rollingOut = wanted?.name !== fallback?.name;
    const fresh = rollingOut ? troubleOf(wanted) : undefined;
    const serving = troubleOf(fallback);
    return {
      ...known,
      podState: (name) => podState(pods.get(name)),
      ready: !this.refusal || rollingOut,
      pods: [...lots.values()].reduce((sum, { units }) => sum + units.length, 0),
      rollingOut,
      // When both revisions fail, the newer one's error is the one to fix.
      trouble: (serving && (fresh ?? serving)) ?? this.hindrance,
      stalled: fresh
        ? { ...fresh, message: `the earlier agents keep serving, because with the new settings ${fresh.message}` }
        : this.earlierPools.trouble,
    };
  }

  close(): void {
    this.attach(undefined);
    this.follow(undefined);
  }

  /** The tokens in the cluster that are not for the pool that it follows. */
  #earlierTokens(): { id: string; poolId: string }[] {
    return this.target ? heldTokens(this.target, this.prefix).filter(({ poolId }) => poolId !== this.feed?.poolId) : [];
  }

  /**
   * At the agent limit: whether it has an idle old agent to replace, or a replacement on its way. An old agent that is
   * busy may stay so for a day, and must not keep the other clusters waiting.
   */
  #wantsTurn(): boolean {
    const { wanted } = this;
    if (!this.target || !wanted || this.refusal?.revision === wanted.name) return false;
    const lots = [...this.stock().lots.values()];
    if (lots.some(({ revision, trouble }) => revision === wanted.name && trouble)) return false;
    const replaceable = lots.some(({ revision, serving, busy }) => revision !== wanted.name && serving > busy);
    return replaceable || lots.reduce((sum, { serving }) => sum + serving, 0) < (this.desired ?? 0);
  }
}
