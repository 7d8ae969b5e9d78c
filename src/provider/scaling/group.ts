import { isDeepStrictEqual } from 'node:util';
import type { DeploymentObservation, DeploymentParameters } from '../../../apis/agent-deployment';
import type { PoolObservation, PoolParameters } from '../../../apis/agent-pool';
import { type Autoscaling, maxReplicasOf } from '../../../apis/autoscaling';
import { EXPECTED_SHARES } from '../../../apis/names';
import { isDeleting } from '../kube/objects';
import { holds } from '../runtime/conditions';
import type { Report } from '../runtime/kind';
import { annotationOf, isPaused, type Managed, uidOf } from '../runtime/managed';
import type { Account } from './accounts';
import { assign, slotsWanted } from './assignments';
import type { Feed, QueueReading } from './feed';
import type { Trouble } from './health';
import type { Assignment, MemberView } from './members';
import { type Plan, plan } from './plan';
import { assessNews } from './news';
import { clusterStatus, degradedVerdict, type Reported, servingVerdict } from './report';
import { carriedTo, type Circumstances, isSteady, summarize } from './rest';
import { Survey } from './survey';
import { type Demand, isFixed } from './total';

/** Crossplane adds and removes a fleet's deployments one by one. The split waits this long for the rest. */
const SHARES_SETTLE_MS = 10_000;
const COUNTS_EVERY_MS = 5_000;

export type PoolResource = Managed<PoolParameters, PoolObservation>;
export type DeploymentResource = Managed<DeploymentParameters, DeploymentObservation>;

/** What an AgentPool's last pass found. */
export interface Binding {
  account: Account;
  poolId: string;
  poolName: string;
  settings: Autoscaling;
  maxAgents?: number;
}

export interface Surroundings {
  pool(): PoolResource | undefined;
  /** The AgentDeployments of this pool, with and without a share. */
  deployments(): DeploymentResource[];
  /** An older AgentPool that autoscales the same pool. */
  rival(): string | undefined;
  viewOf(deployment: DeploymentResource): MemberView;
  assigned(deployment: DeploymentResource): void;
  reportChanged(pool: PoolResource): void;
  failed(error: unknown): void;
}

/** The autoscaler of one AgentPool. It gathers what is known, asks the planner, and tells whoever must act. */
export class Group {
  binding!: Binding;
  plan: Plan | undefined;
  demand: Demand | undefined;
  shares: Reported[] = [];
  report: Report<PoolObservation> | undefined;
  feed!: Feed;
  #unlisten: (() => void) | undefined;
  readonly #survey = new Survey();
  #queue: QueueReading | undefined;
  #assignments = new Map<string, Assignment>();
  #dirty = true;
  #pending: NodeJS.Immediate | undefined;
  readonly #startedAt = Date.now();
  #reportedAt = 0;
  /** Whether the latest counts have gone out. */
  #told = false;
  #unsettledSince: number | undefined;
  /** The summary of the plan's circumstances, if it may stand for as long as they do. */
  #plannedFor: string | undefined;
  /** When they were last found unchanged. */
  #restedUntil: number | undefined;
  #steady = false;

  constructor(
    private readonly uid: string,
    private readonly around: Surroundings,
  ) {}

  bind(binding: Binding): void {
    const feed = binding.account.follow(this.uid, binding.poolId);
    if (feed !== this.feed) {
      this.#leaveFeed();
      this.feed = feed;
      this.#unlisten = feed.listen(() => this.review());
    }
    this.binding = binding;
    this.invalidate();
  }

  /** Whether no delay is running, so that only news or a schedule can change anything. */
  get atRest(): boolean {
    const { hotUntil, agentFailure, queueFailure } = this.feed;
    if (hotUntil > Date.now() || agentFailure || queueFailure) return false;
    return this.#steady && this.#told && this.#unsettledSince === undefined;
  }

  /** Time has passed or a reading has come. It plans again unless that would change nothing. */
  review(): void {
    const now = Date.now();
    const pool = this.#plannedFor && !this.#dirty && this.atRest && this.around.pool();
    this.#contain(() => {
      if (pool && summarize(this.#look(pool, now), now) === this.#plannedFor) this.#restedUntil = now;
      else this.invalidate();
    });
  }

  /** Plans again soon, or sooner if someone asks for an assignment. */
  invalidate(): void {
    this.#dirty = true;
    this.#pending ??= setImmediate(() => {
      this.#pending = undefined;
      this.#contain(() => this.#refresh());
    });
  }

  /** Undefined while there is no plan, and the share should stay as it is. */
  assignmentOf(deployment: DeploymentResource): Assignment | undefined {
    this.#refresh();
    return this.#assignments.get(uidOf(deployment));
  }

  close(): void {
    clearImmediate(this.#pending);
    this.#leaveFeed();
    this.binding.account.unfollow(this.uid);
  }

  /** One pool's surprise must not end the process that serves all the others. */
  #contain(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.around.failed(error);
    }
  }

  #leaveFeed(): void {
    if (!this.#unlisten) return;
    this.#unlisten();
    this.feed.loseInterest(this.uid);
    this.feed.claims.delete(this.uid);
  }

  #look(pool: PoolResource, now: number): Circumstances & { readsRuns: boolean } {
    const { account, poolId, settings, maxAgents } = this.binding;
    const rival = isFixed(settings) ? undefined : this.around.rival();
    const readsRuns = !isFixed(settings) && !rival && !isPaused(pool);
    const news = assessNews({ feed: this.feed, account, readsRuns, now, previousQueue: this.#queue });
    this.#queue = news.queue;
    const slotsOutside = maxAgents && account.slotsOutside(poolId);
    return {
      news,
      deployments: this.around.deployments(),
      schedules: settings.schedules,
      rival,
      slotsOutside,
      readsRuns,
    };
  }

  #refresh(): void {
    const pool = this.around.pool();
    if (!this.#dirty || !pool) return;
    this.#dirty = false;
    const now = Date.now();
    const { poolName, maxAgents } = this.binding;
    const circumstances = this.#look(pool, now);
    const { news, deployments, rival, slotsOutside = 0, readsRuns } = circumstances;
    const members = deployments.filter(({ spec }) => spec.forProvider.autoscaling);
    const floors = members.reduce((sum, { spec }) => sum + (spec.forProvider.autoscaling?.minReplicas ?? 0), 0);
    const least = Math.max(this.binding.settings.minReplicas ?? 0, floors);
    const settings = rival ? { minReplicas: least, maxReplicas: least } : this.binding.settings;

    // Idle agents outside the fleet take runs too, so the count that matters can exceed maxReplicas.
    const cap = maxReplicasOf(settings, floors) + (this.demand?.external ?? 0) + 1;
    if (readsRuns) this.feed.interests.set(this.uid, { poolName, cap, targets: settings.targetWorkspaces });
    else this.feed.loseInterest(this.uid);
    if (this.plan && this.#restedUntil) this.plan = carriedTo(this.plan, this.#restedUntil);
    this.#plannedFor = this.#restedUntil = undefined;

    const poolGoing = isGoing(pool, members, now);
    const closing = poolGoing || members.every(isDeleting);
    const settled = this.#sharesSettled(pool, members, now);
    let assignments = new Map<string, Assignment>();
    if (news.agents && news.begun && settled && !isPaused(pool)) {
      const viewOf = (deployment: DeploymentResource): MemberView => this.around.viewOf(deployment);
      const { shares, demand, slotsHeld, provisional } = this.#survey.take({
        ...news,
        agents: news.agents,
        deployments,
        viewOf,
      });
      const licence = maxAgents ? { slots: maxAgents, usedByOthers: slotsHeld + slotsOutside } : undefined;
      const input = { now, settings, demand, licence, closing, agentsKnown: news.agentsKnown };
      this.plan = plan({ ...input, shares: shares.map(({ share }) => share) }, this.plan);
      [this.shares, this.demand, this.#steady] = [shares, demand, isSteady(this.plan)];
      this.feed.claims.set(this.uid, slotsWanted(this.plan, shares));
      assignments = assign(this.plan, shares, this.#assignments, poolGoing);
      if (
        demand.work > 0 ||
        shares.some(({ share }) => share.delivered !== this.plan?.shares.get(share.key)?.desired)
      ) {
        this.feed.warm();
      } else if (!provisional) this.#plannedFor = summarize(circumstances, now);
    }
    const previous = this.#assignments;
    this.#assignments = assignments;
    for (const member of members) {
      if (!isDeepStrictEqual(previous.get(uidOf(member)), assignments.get(uidOf(member)))) this.around.assigned(member);
    }

    const conflict = `${rival} already autoscales this pool, so this one stays at its minimum`;
    const problems = [...(rival ? [{ reason: 'Conflict', message: conflict }] : []), ...news.problems];
    if ((this.plan || problems.length > 0) && !this.#stillLooking(pool, now))
      this.#publish(pool, this.#describe(pool, problems), now);
  }

  /** After a restart, the stored status is better than one made before each share has had its first pass. */
  #stillLooking(pool: PoolResource, now: number): boolean {
    if (this.report || !pool.status?.atProvider?.clusters?.length || now - this.#startedAt > SHARES_SETTLE_MS)
      return false;
    return this.shares.some(({ view }) => view.role === 'local' && !view.blocked && !(view.podState && view.revision));
  }

  #sharesSettled(pool: PoolResource, members: DeploymentResource[], now: number): boolean {
    const staying = members.filter((member) => !isDeleting(member)).length;
    const expected = annotationOf(pool, EXPECTED_SHARES);
    const settled = isDeleting(pool) || (expected ? staying === Number(expected) : staying > 0 || members.length === 0);
    this.#unsettledSince = settled ? undefined : (this.#unsettledSince ?? now);
    return now - (this.#unsettledSince ?? -Infinity) > SHARES_SETTLE_MS;
  }

  #describe(pool: PoolResource, problems: Trouble[]): Report<PoolObservation> {
    const { plan, demand, shares } = this;
    const degraded = degradedVerdict(problems, shares, plan);
    if (!plan || !demand) return { verdicts: [degraded] };
    const { waiting, busy, external } = demand;
    const serving = shares.length > 0 ? [servingVerdict(shares, plan, holds(pool.status?.conditions, 'Serving'))] : [];
    return {
      atProvider: {
        demand: { waiting, busy, external, desired: plan.total, limitedBy: plan.limitedBy },
        clusters: shares.map((share) => clusterStatus(share, plan)),
      },
      verdicts: [...serving, degraded],
    };
  }

  /** Conditions go out at once. Counts wait, because Crossplane stops listening to a composite that changes often. */
  #publish(pool: PoolResource, report: Report<PoolObservation>, now: number): void {
    const urgent = !isDeepStrictEqual(report.verdicts, this.report?.verdicts);
    this.#told = isDeepStrictEqual(report, this.report);
    if (this.#told || (!urgent && now - this.#reportedAt < COUNTS_EVERY_MS)) return;
    [this.report, this.#reportedAt, this.#told] = [report, now, true];
    this.around.reportChanged(pool);
  }
}

/** A pool that is deleted by itself waits for its deployments, and goes on scaling them meanwhile. */
function isGoing(pool: PoolResource, members: DeploymentResource[], now: number): boolean {
  const deletedAt = Date.parse(pool.metadata.deletionTimestamp ?? '');
  return isDeleting(pool) && (members.some(isDeleting) || now - deletedAt < SHARES_SETTLE_MS);
}
