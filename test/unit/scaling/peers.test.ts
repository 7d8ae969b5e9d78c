import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { startWorld } from './virtual/fixture';
import { MINUTE, SECOND, sum, World } from './virtual/world';

const SETTINGS = { maxReplicas: 30, spareReplicas: 0 };

async function twoRegions(settings = SETTINGS) {
  const world = startWorld({ planes: ['east', 'west'] });
  const fleet = world.fleet(settings, { a: { plane: 'east' }, b: { plane: 'west' } });
  await world.pass(2 * MINUTE);
  const [east, west] = world.planes;
  return { world, fleet, east, west, ...fleet.clusters };
}

describe('two peers', () => {
  test('keep a sign of life each, and share the demand and the request budgets', async () => {
    const { world, fleet } = await twoRegions();
    expect(fleet.pods()).toEqual({ a: 1, b: 1 });
    fleet.hold(10);
    await world.pass(3 * MINUTE);
    expect([fleet.agents(), fleet.started()]).toEqual([{ a: 5, b: 5 }, 10]);
    expect(world.hcp.busiest(/\/runs$/, MINUTE)).toBeLessThanOrEqual(20);
  });

  test('cover a lost region within two heartbeats and 15 s, and hand back once', async () => {
    const { world, fleet, west, a, b } = await twoRegions({ minReplicas: 10, maxReplicas: 10 });
    west.stop();
    b.lose();
    expect(await world.until(() => a.live.length === 10)).toBeLessThanOrEqual(75 * SECOND);
    await world.pass(5 * MINUTE);
    b.restore();
    west.run(fleet);
    await world.pass(5 * MINUTE, () => expect(sum(fleet.agents())).toBeGreaterThanOrEqual(10));
    expect([fleet.agents(), a.started.length, b.started.length]).toEqual([{ a: 5, b: 5 }, 10, 10]);
  });

  test('cover a dead control plane whose agents live on', async () => {
    const { world, fleet, west } = await twoRegions();
    west.stop();
    fleet.hold(10);
    await world.pass(90 * SECOND);
    await world.pass(5 * MINUTE, () => expect(fleet.agents()).toEqual({ a: 9, b: 1 }));
    expect(fleet.degraded().message).toMatch(/cluster "b"/);
  });

  test('do not blame each other for a burst that only one of them saw', async () => {
    const { world, fleet, west } = await twoRegions({ ...SETTINGS, scaleDownDelay: '10m' });
    west.partitioned = true;
    const runs = fleet.hold(20);
    await world.pass(15 * SECOND);
    for (const run of runs) world.hcp.cancelRun(run);
    west.partitioned = false;
    await world.pass(5 * MINUTE, () => expect(fleet.states()).toEqual({ a: 'Healthy', b: 'Healthy' }));
    expect(fleet.pods()).toEqual({ a: 10, b: 1 });
  });
});

/** How each mishap starts. `heal` ends any of them. */
const MISHAPS = {
  partition: ({ plane }) => (plane.partitioned = true),
  'dead control plane': ({ plane }) => plane.stop(),
  'lost region': ({ plane, cluster }) => [plane.stop(), cluster.lose()],
  'lost cluster': ({ cluster }) => cluster.lose(),
  'lost API server': ({ cluster }) => cluster.loseApiServer(),
  'full cluster': ({ cluster }) => (cluster.capacity = 1),
  'blocked egress': ({ cluster }) => cluster.blockEgress(),
  'stale runs': ({ world }) => world.hcp.faults.add({ effect: 500, path: '/runs' }),
  'stale agents': ({ world }) => world.hcp.faults.add({ effect: 429, path: '/agents', resetSeconds: 10 }),
};
const LASTING = Object.keys(MISHAPS).filter((name) => !name.startsWith('stale'));

const story = fc.record({
  regions: fc.array(
    fc.record({
      weight: fc.integer({ min: 1, max: 3 }),
      priority: fc.constantFrom(0, 0, 1),
      skewMs: fc.integer({ min: -10 * MINUTE, max: 10 * MINUTE }),
    }),
    { minLength: 2, maxLength: 3 },
  ),
  spareReplicas: fc.nat(1),
  episodes: fc.array(
    fc.record({
      mishap: fc.constantFrom(...Object.keys(MISHAPS)),
      region: fc.nat(2),
      runs: fc.nat(16),
      seconds: fc.integer({ min: 5, max: 120 }),
      overlapsNext: fc.boolean(),
    }),
    { minLength: 1, maxLength: 4 },
  ),
  ending: fc.record({ runs: fc.nat(16), mishap: fc.option(fc.constantFrom(...LASTING), { freq: 3 }) }),
});

async function play(world, { regions, spareReplicas, episodes, ending }) {
  const shares = Object.fromEntries(regions.map((region, n) => [`c${n}`, { ...region, plane: `p${n}` }]));
  const fleet = world.fleet({ ...SETTINGS, spareReplicas }, shares);
  const clusters = Object.values(fleet.clusters);
  const strike = (mishap, n) => MISHAPS[mishap]({ world, plane: world.planes[n], cluster: clusters[n] });
  const heal = () => {
    world.hcp.faults.clear();
    for (const cluster of clusters) cluster.restore();
    for (const plane of world.planes) {
      plane.partitioned = false;
      if (!plane.running) plane.run(fleet);
    }
  };
  let runs = [];
  const demand = (count) => {
    for (const run of runs) world.hcp.cancelRun(run);
    runs = fleet.hold(count);
  };
  for (const [n, { skewMs }] of regions.entries()) world.planes[n].skewMs = skewMs;
  await world.pass(10 * SECOND);

  for (const { mishap, region, runs, seconds, overlapsNext } of episodes) {
    demand(runs);
    strike(mishap, region % regions.length);
    await world.pass(seconds * SECOND);
    if (!overlapsNext) heal();
  }
  heal();
  demand(ending.runs);
  if (ending.mishap) strike(ending.mishap, 0);
  await world.pass(10 * MINUTE);

  const churn = () => [fleet.started(), fleet.stopped()];
  const before = churn();
  await world.pass(3 * MINUTE);
  expect(churn(), 'Pods started and stopped, once settled').toEqual(before);
  expect(runs.filter(({ jobs }) => !jobs[0]?.startedAt).length, 'runs left waiting').toBe(0);
  expect(world.hcp.interruptions().filter(({ injected }) => !injected)).toEqual([]);

  // A cluster keeps its busy agents even where they are more than its share, which its peers cannot make up for.
  const busy = clusters.map(({ agents }) => agents.filter(({ job }) => job).length);
  const need = Math.max(sum(busy) + spareReplicas, regions.length);
  expect(sum(fleet.agents())).toBeGreaterThanOrEqual(sum(busy) + spareReplicas);
  if (ending.mishap) return;
  const [split, ...others] = world.planes.map((plane) =>
    clusters.map(({ prefix }) => fleet.group(plane).plan.shares.get(prefix).asked),
  );
  for (const other of others) expect(other, "the control planes' splits").toEqual(split);
  expect(sum(split)).toBe(need);
  expect(Object.values(fleet.pods())).toEqual(split.map((count, n) => Math.max(count, busy[n])));
}

// A failure prints its seed and its story. `SEED=<seed> STORIES=<count>` replays it, or tries others.
const [seed, numRuns] = [Number(process.env.SEED ?? 1), Number(process.env.STORIES ?? 10)];

test('planners that never talk settle, cover the demand and do not oscillate', { timeout: numRuns * 30_000 }, () =>
  fc.assert(
    fc.asyncProperty(story, async (told) => {
      const world = new World({ planes: told.regions.map((_, n) => `p${n}`), stepMs: 1_000 });
      await play(world, told).finally(() => world.end());
    }),
    { seed, numRuns, endOnFailure: true },
  ),
);
