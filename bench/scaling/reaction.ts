import { setTimeout as sleep } from 'node:timers/promises';
import type { LoggedRequest } from '../../src/sandbox/hcp/api/faults';
import type { Sandbox } from '../../src/sandbox/sandbox';
import type { Scenario } from '../../src/sandbox/scenario';
import { type Figure, percentile } from '../support/figures';
import { secondsUntil } from '../support/stopwatch';
import { allStarted, HELD, withScenario } from './support';

const FLEET = { autoscaling: { maxReplicas: 200, spareReplicas: 0 }, clusters: [{ name: 'a' }] };
const OPTIONS = { clusters: ['a'], hcp: { latencyMs: 50 } };
/** Runs arrive at random within several polling rounds, so that they meet every phase of one. */
const ONE_POOL_SPREAD_MS = 3_000;
const MANY_POOLS_SPREAD_MS = 30_000;

/** Queues a run, and gives the seconds until its fleet has one more Pod. It returns once the run has started. */
async function react(scenario: Scenario, pool: string, spreadMs: number, workspace?: string): Promise<number> {
  await sleep(Math.random() * spreadMs);
  const pods = (): number =>
    scenario
      .cluster('a')
      .pods()
      .filter(({ metadata }) => metadata.name.startsWith(`${pool}-`)).length;
  const before = pods();
  const runs = scenario.hcp.queueRuns(1, { ...HELD, pool, workspace });
  const seconds = await secondsUntil(() => pods() > before);
  await secondsUntil(() => allStarted(runs));
  return seconds;
}

function reactionFigures(setting: string, seconds: number[], atMost: number): Figure[] {
  const name = `${setting}, run queued to Pod created, ${seconds.length} runs`;
  return [
    { name: `${name}, median`, value: percentile(seconds, 50), unit: 's' },
    { name: `${name}, 95th percentile`, value: percentile(seconds, 95), unit: 's', atMost },
  ];
}

export function onePool(sandbox: Sandbox, size: number): Promise<Figure[]> {
  return withScenario(sandbox, OPTIONS, async (scenario) => {
    const workspaces = scenario.hcp.addWorkspaces(size * 120, { pool: 'prod' });
    await (await scenario.fleet('prod', FLEET)).ready();
    const seconds: number[] = [];
    for (const { name } of workspaces.slice(0, Math.ceil(size * 0.8))) {
      seconds.push(await react(scenario, 'prod', ONE_POOL_SPREAD_MS, name));
    }
    return reactionFigures(`${workspaces.length} workspaces`, seconds, 4);
  });
}

export function manyPools(sandbox: Sandbox, size: number): Promise<Figure[]> {
  return withScenario(sandbox, OPTIONS, async (scenario) => {
    scenario.monitor.expectPools(size);
    const names = Array.from({ length: size }, (_, index) => `team${index}`);
    await Promise.all(names.map(async (name) => (await scenario.fleet(name, FLEET)).ready(300_000)));
    // A fleet's first run finds it empty, and its second finds its one agent busy.
    const wave = (): Promise<number[]> => Promise.all(names.map((name) => react(scenario, name, MANY_POOLS_SPREAD_MS)));
    const seconds = [...(await wave()), ...(await wave())];
    const { hcp } = scenario;
    const fleets = `${size} fleets`;
    return [
      ...reactionFigures(fleets, seconds, 10),
      {
        name: `${fleets}, most run lists in a minute`,
        value: busiest(hcp.requests({ path: /\/runs$/ }), 60_000),
        atMost: 20,
      },
      { name: `${fleets}, most requests in a second`, value: busiest(hcp.requests(), 1_000), atMost: 10 },
      { name: `${fleets}, 429s`, value: hcp.requests({ when: ({ status }) => status === 429 }).length, atMost: 0 },
    ];
  });
}

function busiest(requests: LoggedRequest[], windowMs: number): number {
  return Math.max(
    ...requests.map((first) => requests.filter(({ at }) => at >= first.at && at < first.at + windowMs).length),
  );
}
