import { Counter, Gauge, type Registry } from 'prom-client';
import { keyOf } from './kube/objects';
import type { Stores } from './relations';
import { holds } from './runtime/conditions';
import { fleetIdOf, uidOf } from './runtime/managed';
import type { WorkQueue } from './runtime/queue';
import type { Accounts } from './scaling/accounts';
import type { Group } from './scaling/group';
import type { Scaler } from './scaling/scaler';
import { currentIn } from './token/ledger';
import type { Ledgers } from './token/ledgers';

type Sample = [labels: Record<string, string>, value: number];

interface Sources extends Stores {
  scaler: Scaler;
  accounts: Accounts;
  ledgers: Ledgers;
  queues: Record<string, WorkQueue>;
}

export function requestCounter(registry: Registry): Counter<'organization' | 'budget' | 'code'> {
  return new Counter({
    name: 'tfagents_hcp_requests_total',
    help: 'Requests to HCP Terraform. The code is 0 when no answer came.',
    labelNames: ['organization', 'budget', 'code'],
    registers: [registry],
  });
}

/** Live numbers, read at each scrape. Status has the same counts, but only every five seconds. */
export function registerGauges(
  registry: Registry,
  { pools, tokens, scaler, accounts, ledgers, queues }: Sources,
): void {
  const gauge = (name: string, help: string, labelNames: string[], samples: () => Sample[]): void => {
    new Gauge({
      name: `tfagents_${name}`,
      help,
      labelNames,
      registers: [registry],
      collect() {
        this.reset();
        for (const [labels, value] of samples()) this.set(labels, value);
      },
    });
  };
  const perPool = (
    name: string,
    help: string,
    more: string[],
    samples: (group: Group, degraded: boolean) => Sample[],
  ): void =>
    gauge(name, help, ['fleet', 'pool', 'pool_id', ...more], () =>
      [...scaler.groups].flatMap(([uid, group]) => {
        const pool = pools.byUid(uid);
        if (!pool) return [];
        const labels = { fleet: fleetIdOf(pool), pool: group.binding.poolName, pool_id: group.binding.poolId };
        return samples(group, holds(pool.status?.conditions, 'Degraded')).map(([own, value]): Sample => [
          { ...labels, ...own },
          value,
        ]);
      }),
    );
  const one = (value: number | undefined): Sample[] => (value === undefined ? [] : [[{}, value]]);
  const secondsSince = (at: number | undefined): number | undefined => at && (Date.now() - at) / 1_000;

  perPool('pool_desired_agents', 'Agents that the pool should run. It does not fall as they start.', [], ({ plan }) =>
    one(plan?.total),
  );
  perPool('pool_waiting_runs', 'Runs that wait for an agent, or are about to.', [], ({ demand }) =>
    one(demand?.waiting),
  );
  perPool('pool_busy_agents', "The pool's busy agents, ours or not.", [], ({ demand }) => one(demand?.busy));
  perPool('pool_external_agents', "The pool's agents outside the fleet.", [], ({ demand }) => one(demand?.external));
  perPool('pool_wait_seconds', 'How long we have seen the oldest waiting run wait.', [], ({ feed: { queue } }) =>
    one(queue && (secondsSince(queue.oldestSince) ?? 0)),
  );
  perPool('pool_reading_age_seconds', 'The age of the latest reading.', ['list'], ({ feed }) =>
    Object.entries({ agents: feed.agents?.at, runs: feed.interest && feed.queue?.at }).flatMap(
      ([list, at]): Sample[] => (at ? [[{ list }, secondsSince(at) ?? 0]] : []),
    ),
  );
  perPool('pool_limited', '1 while a field keeps the pool below its need.', ['field'], ({ plan }) =>
    plan?.limitedBy ? [[{ field: plan.limitedBy }, 1]] : [],
  );
  perPool('pool_degraded', '1 while the Degraded condition holds.', [], (_group, degraded) => one(Number(degraded)));
  perPool(
    'cluster_agents',
    "A cluster's agents. Outdated ones are also idle or busy.",
    ['cluster', 'state'],
    ({ shares }) =>
      shares.flatMap(({ share: { delivered, busy }, view, draining, outdated }) =>
        Object.entries({
          idle: delivered - busy,
          busy,
          draining,
          outdated,
          starting: Math.max(0, view.pods - delivered),
        }).map(([state, count]): Sample => [{ cluster: view.cluster, state }, count]),
      ),
  );
  perPool('cluster_desired_agents', 'Agents asked of a cluster.', ['cluster'], ({ shares, plan }) =>
    shares.map(({ share, view }) => [{ cluster: view.cluster }, plan?.shares.get(share.key)?.desired ?? 0]),
  );
  perPool('cluster_failing', '1 while a cluster does not deliver its share.', ['cluster'], ({ shares, plan }) =>
    shares.map(({ share, view }) => [
      { cluster: view.cluster },
      Number(plan?.shares.get(share.key)?.health.state === 'Failing'),
    ]),
  );
  gauge('token_age_seconds', "The age of an AgentToken's current token.", ['fleet', 'resource'], () =>
    tokens.all().flatMap((token): Sample[] => {
      const age = secondsSince(currentIn(ledgers.of(uidOf(token)))?.createdAt);
      return age === undefined ? [] : [[{ fleet: fleetIdOf(token), resource: keyOf(token.metadata) }, age]];
    }),
  );
  gauge(
    'hcp_request_budget_per_minute',
    'The requests that this control plane allows itself.',
    ['organization', 'budget'],
    () =>
      accounts.all().flatMap(({ hcp }) =>
        (['general', 'runList'] as const).map((budget): Sample => {
          const { requests, perMs } = hcp.client.budgets[budget].rate;
          return [{ organization: hcp.name, budget }, (requests * 60_000) / perMs];
        }),
      ),
  );
  gauge('workqueue_depth', 'Resources that are being reconciled, or wait to be.', ['kind'], () =>
    Object.entries(queues).map(([kind, queue]) => [{ kind }, queue.depth]),
  );
}
