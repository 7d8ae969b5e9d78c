import type { TargetWorkspace } from '../../../apis/autoscaling';
import { prefixOfAgent } from '../deployment/names';
import { type Agent, usesSlot } from '../hcp/agents';

export interface AgentReading {
  /** When it was asked for. */
  at: number;
  /** When its last page came. */
  doneAt: number;
  agents: Agent[];
  /** Ours by their share's name prefix, whichever control plane runs them. All others are under the empty prefix. */
  byPrefix: Map<string, Agent[]>;
  /** Agents that use a licence slot. */
  slots: number;
  heartbeatMs: number;
  silenceLimitMs: number;
  complete: boolean;
}

export interface QueueReading {
  at: number;
  /** When its last page came. */
  doneAt: number;
  waiting: number;
  /** Those of them that the reading before did not show. */
  arrived: number;
  /** Whether a policy job may be waiting unseen. */
  policyJob: boolean;
  /** When we first saw the run that has waited longest. */
  oldestSince?: number;
  /** The agents just before the runs were asked for. A later reading would count a picked-up run twice. */
  agentsBefore: Agent[];
  /** A job that ended meanwhile may be counted again as the job that follows it, until agents are read after this time. */
  confirmAfter?: number;
  complete: boolean;
}

/** What the pool's autoscaler wants from the run list. */
export interface QueueInterest {
  poolName: string;
  /** Counting past this many runs would change nothing. */
  cap: number;
  targets?: TargetWorkspace[];
}

export interface Failure {
  message: string;
  since: number;
}

export function agentReading(agents: Agent[], rest: Omit<AgentReading, 'agents' | 'byPrefix' | 'slots'>): AgentReading {
  const byPrefix = new Map<string, Agent[]>();
  for (const agent of agents) {
    const prefix = prefixOfAgent(agent.name) ?? '';
    const group = byPrefix.get(prefix);
    if (group) group.push(agent);
    else byPrefix.set(prefix, [agent]);
  }
  return { agents, byPrefix, slots: agents.filter(usesSlot).length, ...rest };
}

/** The latest news of one pool. The account's two pollers write it, and its scaler and deployments read it. */
export class Feed {
  agents: AgentReading | undefined;
  agentFailure: Failure | undefined;
  queue: QueueReading | undefined;
  queueFailure: Failure | undefined;
  /** By the UID of the AgentPool that asks. */
  readonly interests = new Map<string, QueueInterest>();
  /** Agents that this pool's scalers mean to run, by the same UID, for other pools to leave room for. */
  readonly claims = new Map<string, number>();
  /** Until when something waits on the agent list, which is then read more often. */
  hotUntil = 0;
  /** A reading older than this is replaced at once. */
  wantedSince = 0;
  readonly #listeners = new Set<() => void>();

  constructor(
    readonly poolId: string,
    private readonly onHurry: () => void,
  ) {}

  get interest(): QueueInterest | undefined {
    return this.interests.values().next().value;
  }

  /** A queue reading that nobody keeps current would pass for demand when someone next asks. */
  loseInterest(uid: string): void {
    if (this.interests.delete(uid) && this.interests.size === 0) this.queue = this.queueFailure = undefined;
  }

  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  notify(): void {
    for (const listener of this.#listeners) listener();
  }

  warm(): void {
    this.hotUntil = Date.now() + 5_000;
  }

  /** Asks for an agent reading that is newer than this moment. */
  hurry(): void {
    this.wantedSince = Date.now();
    this.onHurry();
  }
}
