import { setTimeout as sleep } from 'node:timers/promises';
import type { Scenario } from '../src/sandbox/scenario';
import { allStarted, HELD, liveCount, sizeOf, withScenario } from './scaling/support';
import type { Benchmark, Figure } from './support/figures';
import { withSandbox } from './support/sandbox';
import { secondsUntil } from './support/stopwatch';

const REGIONS = { east: { controlPlane: 'east' }, west: { controlPlane: 'west' } };
/** Longer than a peer's patience, so that any needless cover would show. */
const SETTLE_MS = 75_000;
const RUN_EVERY_MS = 5_000;
/** Longer than the default `scaleDownDelay`. */
const AFTER_RETURN_MS = 35_000;

/** `peers [minutes]`: for how long a lone control plane is stopped. The two peers run meanwhile. */
export const run: Benchmark = ([minutes]) => {
  const outageMs = sizeOf(minutes, 10) * 60_000;
  return withSandbox({ controlPlanes: ['east', 'west', 'lone'], targets: ['east', 'west'] }, async (sandbox) => {
    const figures = await Promise.all([
      withScenario(sandbox, { clusters: REGIONS }, twoPeers),
      withScenario(sandbox, { clusters: ['a'] }, (scenario) => outage(scenario, outageMs)),
    ]);
    return figures.flat();
  });
};

async function twoPeers(scenario: Scenario): Promise<Figure[]> {
  const { hcp } = scenario;
  const names = Object.keys(REGIONS);
  const claim = {
    pool: { management: 'Adopt' },
    autoscaling: { maxReplicas: 50 },
    clusters: names.map((name) => ({ name })),
  };
  await Promise.all(names.map(async (name) => (await scenario.on(name).fleet('prod', claim)).ready()));
  const runs = hcp.queueRuns(10, HELD);
  await secondsUntil(() => allStarted(runs));
  await sleep(SETTLE_MS);
  const settled = liveCount(scenario);

  const busyInWest = scenario
    .cluster('west')
    .nodes.pods()
    .filter(({ agent }) => agent?.job).length;
  await Promise.all([scenario.on('west').plane.stop(), scenario.cluster('west').lose()]);
  // The runs that died with the region are tried again, so the demand stays at ten.
  hcp.queueRuns(busyInWest, HELD);
  const seconds = await secondsUntil(() => scenario.cluster('east').pods().length >= settled);
  const atMost = (2 * hcp.switches.heartbeat.intervalMs) / 1_000 + 15;
  return [
    { name: 'two peers and 10 runs, agents once settled', value: settled, atMost: 12 },
    { name: 'region lost whole, to its share asked for elsewhere', value: seconds, unit: 's', atMost },
  ];
}

async function outage(scenario: Scenario, durationMs: number): Promise<Figure[]> {
  const { hcp } = scenario;
  const tenant = scenario.on('lone');
  const fleet = await tenant.fleet('prod', { autoscaling: { minReplicas: 4 }, clusters: [{ name: 'a' }] });
  await fleet.ready();
  await secondsUntil(() => liveCount(scenario) === 4);
  const agents = hcp.liveAgents();

  const { programs } = tenant.plane;
  await Promise.all(programs.map((program) => program.kill()));
  for (const end = Date.now() + durationMs; Date.now() < end; await sleep(RUN_EVERY_MS)) hcp.queueRun({ pool: 'prod' });
  const applied = hcp.runs().filter(({ status }) => status === 'applied').length;
  await Promise.all(programs.map((program) => program.start()));
  await sleep(AFTER_RETURN_MS);

  const setting = `provider and function stopped for ${durationMs / 60_000} min`;
  return [
    { name: `${setting}, runs applied meanwhile`, value: applied, atLeast: hcp.runs().length },
    { name: `${setting}, agents restarted`, value: agents.filter(({ live }) => !live).length, atMost: 0 },
  ];
}
