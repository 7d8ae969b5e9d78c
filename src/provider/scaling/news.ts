import type { Account } from './accounts';
import type { AgentReading, Failure, Feed, QueueReading } from './feed';
import type { Trouble } from './health';

/** One failed request is not worth a status write. It stops shrinking all the same. */
const REPORT_AFTER_MS = 8_000;
const SLACK_MS = 10_000;
/** A request that hangs is no failure until it times out. Meanwhile the reading before it must not justify shrinking. */
const QUEUE_HOLDS_MS = 12_000;

/** A pool's readings, and how far they can be trusted. */
export interface News {
  agents?: AgentReading;
  queue?: QueueReading;
  /** Both pollers have had their first turn. A plan made before that would start from no demand. */
  begun: boolean;
  agentsKnown: boolean;
  fresh: boolean;
  blind: boolean;
  problems: Trouble[];
}

interface Sources {
  feed: Feed;
  account: Pick<Account, 'agentPoller' | 'runPoller'>;
  readsRuns: boolean;
  now: number;
  previousQueue?: QueueReading;
}

/** The first failure that is worth reporting. */
export function lastingFailure(failures: (Failure | undefined)[], now: number): Failure | undefined {
  return failures.find((failure) => failure && now - failure.since > REPORT_AFTER_MS);
}

export function assessNews({ feed, account, readsRuns, now, previousQueue }: Sources): News {
  const { agents } = feed;
  const blind = readsRuns && account.runPoller.unavailable && !feed.agentFailure;
  const usesQueue = readsRuns && !blind;
  // A poller looks at every pool to tell its round, so it is not asked about a reading that is plainly recent.
  const late = (at: number | undefined, poller: { roundMs: number }, what: string): Failure | undefined =>
    at !== undefined && now - at > SLACK_MS && now - at > SLACK_MS + poller.roundMs
      ? { message: `the pool's ${what} have not been read lately`, since: at }
      : undefined;
  const agentFailure = feed.agentFailure ?? late(agents?.at, account.agentPoller, 'agents');
  const queueFailure = usesQueue ? (feed.queueFailure ?? late(feed.queue?.at, account.runPoller, 'runs')) : undefined;

  const problems: Trouble[] = [];
  const failure = lastingFailure([agentFailure, queueFailure], now);
  if (failure)
    problems.push({ reason: 'StaleReading', message: `the reading is stale, so nothing shrinks: ${failure.message}` });
  if (blind) {
    const message =
      'the server has no organization run list, so the queue reading is stale and the pool grows from busy agents plus spares';
    problems.push({ reason: 'RunListUnavailable', message });
  }

  // A reading that asked for the agents again is used once they have come, unless they cannot.
  const unconfirmed =
    feed.queue?.confirmAfter !== undefined && (agents?.at ?? 0) < feed.queue.confirmAfter && !agentFailure;
  const queue = usesQueue ? (unconfirmed ? (previousQueue ?? feed.queue) : feed.queue) : undefined;
  const agentsKnown = agents !== undefined && !agentFailure;
  return {
    agents,
    queue,
    begun: !usesQueue || Boolean(queue ?? queueFailure),
    agentsKnown,
    fresh:
      agentsKnown &&
      agents.complete &&
      (!usesQueue || (!queueFailure && queue?.complete === true && now - queue.doneAt < QUEUE_HOLDS_MS)),
    blind,
    problems,
  };
}
