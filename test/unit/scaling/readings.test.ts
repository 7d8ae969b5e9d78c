import { describe, expect, test } from 'vitest';
import { startWorld } from './virtual/fixture';
import { MINUTE, SECOND } from './virtual/world';

const SETTINGS = { maxReplicas: 20, spareReplicas: 0 };
const RUNS = /\/runs$/;

const SWITCHES = [
  { listOrder: { reversed: true, shifting: true } },
  { runListBudget: { sharedBy: 'organization', window: 'sliding', refusalsCount: true, resetHeader: false } },
  { sparseFields: 'refused' },
  { agentRecords: { purgeDead: true, pingFilter: 'exclusive' } },
  { agentRecords: { pingFilter: 'ignored' } },
  { badRunFilter: 'refused' },
  { badRunFilter: 'ignored' },
  { runStates: { transientMs: 0 } },
  { runStates: { transientMs: 4_000 } },
  { runStates: { runLagMs: 5_000 } },
  { runStates: { agentLagMs: 5_000 } },
  { runStates: { waitInQueuing: true } },
  { runStates: { concurrency: 2 } },
  { hiddenWork: { policyJobMs: 45_000 } },
  { hiddenWork: { unlistedJobMs: 45_000 } },
  { draining: 'racesSignal' },
  { pickupLag: { ms: 30_000, spreadMs: 30_000 } },
];

const manyFleets = (world, count, settings = SETTINGS) =>
  Array.from({ length: count }, (_, n) => world.fleet(settings, { a: {} }, { name: `pool-${n}` }));

describe('request budgets', () => {
  test('50 fleets share both budgets, meet no 429 of their own making, and sit out two minutes of them', async () => {
    const world = startWorld({ stepMs: 1_000 });
    const fleets = manyFleets(world, 50);
    await world.pass(20 * SECOND);
    const runs = fleets.flatMap((fleet) => fleet.hold(1));
    expect(await world.until(() => fleets.every((fleet) => fleet.size() === 1))).toBeLessThanOrEqual(10 * SECOND);
    await world.pass(70 * SECOND);
    expect(world.hcp.log.filter(({ status }) => status !== 200)).toEqual([]);

    const fault = world.hcp.faults.add({ effect: 429, resetSeconds: 20 });
    world.finish(runs);
    await world.pass(2 * MINUTE);
    expect(fleets.map((fleet) => [fleet.size(), fleet.degraded().reason])).toEqual(Array(50).fill([1, 'StaleReading']));
    for (const path of [RUNS, /agents$/]) {
      const refused = world.hcp.log.filter((request) => request.status === 429 && path.test(request.path));
      const times = [...new Set(refused.map(({ at }) => at))];
      expect(times.length).toBeGreaterThan(1);
      expect(Math.min(...times.slice(1).map((at, n) => at - times[n]))).toBeGreaterThanOrEqual(20 * SECOND);
    }

    fault.clear();
    await world.until(() => fleets.every((fleet) => fleet.size() === 0 && !fleet.degraded().holds));
    expect(world.hcp.busiest(RUNS, MINUTE)).toBeLessThanOrEqual(20);
    expect(world.hcp.busiest(/./, SECOND)).toBeLessThanOrEqual(10);
  });

  test('an empty pool among many that have agents is still read in time', async () => {
    const world = startWorld({ stepMs: 1_000 });
    manyFleets(world, 19, { maxReplicas: 20 });
    const empty = world.fleet(SETTINGS, { a: {} }, { name: 'empty' });
    for (let second = 0; second < 120; second++) {
      await world.pass(SECOND);
      expect(empty.degraded()?.holds).not.toBe(true);
    }
  });

  test('an idle agent makes the run list worth reading only now and then', async () => {
    const world = startWorld();
    world.fleet({ maxReplicas: 20 });
    await world.pass(MINUTE);
    world.hcp.log.length = 0;
    await world.pass(2 * MINUTE);
    expect(world.hcp.busiest(RUNS, MINUTE)).toBe(6);
  });

  test('a run list that was held up by other requests does not crowd the next', async () => {
    const world = startWorld();
    const { budgets } = world.fleet(SETTINGS).group().binding.account.hcp.client;
    await world.pass(10 * SECOND);
    budgets.general.pause(5 * SECOND);
    await world.pass(120 * SECOND);
    expect([world.hcp.busiest(RUNS, SECOND), world.hcp.busiest(RUNS, 60 * SECOND)]).toEqual([1, 20]);
  });

  test('paging stops once the count is past maxReplicas', async () => {
    const world = startWorld();
    const fleet = world.fleet(SETTINGS);
    fleet.hold(500);
    await world.pass(30 * SECOND);
    expect(fleet.group().plan).toMatchObject({ total: 20, limitedBy: 'maxReplicas' });
    expect(world.hcp.log.filter(({ query }) => query['page[number]'] > 1)).toEqual([]);
  });

  test("one pool's long queue does not hide another's run", async () => {
    const world = startWorld();
    const [large, small] = manyFleets(world, 2, { ...SETTINGS, maxReplicas: 5 });
    small.hold(1);
    large.hold(450);
    await world.pass(20 * SECOND);
    expect([large.size(), small.size()]).toEqual([5, 1]);
  });
});

describe('no news is not zero', () => {
  const faults = [429, 500, 401, 'hang', 'drop'].flatMap((effect) =>
    ['/runs', '/agents'].map((path) => [effect, path]),
  );
  test.each([...faults, [404, '/agents']])('%s on %s shrinks nothing, and status says so', async (effect, path) => {
    const world = startWorld();
    const fleet = world.fleet(SETTINGS);
    const runs = fleet.hold(6);
    await world.pass(30 * SECOND);
    const fault = world.hcp.faults.add({ effect, path });
    world.finish(runs);
    await world.pass(5 * MINUTE);
    expect([fleet.size(), fleet.stopped()]).toEqual([6, 0]);
    expect(fleet.degraded()).toMatchObject({ holds: true, reason: 'StaleReading' });
    expect(fleet.states()).toEqual({ a: 'Healthy', b: 'Healthy' });

    fault.clear();
    await world.pass(90 * SECOND);
    expect([fleet.size(), fleet.degraded().holds]).toEqual([0, false]);
  });

  test.each([[['agents', 'runs']], [['agents', 'runs', 'pools']]])(
    'lists that turn empty for want of rights to %j shrink nothing',
    async (denied) => {
      const world = startWorld({ switches: { hiddenResources: 'rowsMissing' } });
      const fleet = world.fleet(SETTINGS);
      fleet.hold(6);
      await world.pass(30 * SECOND);
      world.hcp.caller.denied = denied;
      await world.pass(5 * MINUTE);
      expect(fleet.stopped()).toBe(0);
      expect(fleet.degraded()).toMatchObject({ reason: 'StaleReading', message: expect.stringMatching(/permissions/) });
    },
  );

  test.each([[['agents', 'runs']], [['agents', 'runs', 'pools']]])(
    'first lists after a restart that are empty for want of rights to %j shrink nothing',
    async (denied) => {
      const world = startWorld({ switches: { hiddenResources: 'rowsMissing' } });
      const fleet = world.fleet(SETTINGS);
      fleet.hold(6);
      await world.pass(30 * SECOND);
      world.planes[0].stop();
      world.hcp.caller.denied = denied;
      world.planes[0].run(fleet);
      await world.pass(3 * MINUTE);
      expect(fleet.stopped()).toBe(0);
      expect(fleet.degraded()).toMatchObject({ reason: 'StaleReading', message: expect.stringMatching(/permissions/) });
    },
  );

  test('a server that purges agents as they exit leaves an empty list that is believed', async () => {
    const world = startWorld({ switches: { agentRecords: { purgeDead: true } } });
    const fleet = world.fleet(SETTINGS);
    fleet.queue(3);
    await world.pass(2 * MINUTE, () => expect(fleet.degraded()?.holds).toBeFalsy());
    expect([fleet.started(), fleet.size()]).toEqual([3, 0]);
  });

  test('shifting pages lose no busy agent', async () => {
    const world = startWorld({ stepMs: 1_000, switches: { listOrder: { shifting: true } } });
    const fleet = world.fleet({ ...SETTINGS, maxReplicas: 200 });
    fleet.hold(130);
    await world.pass(2 * MINUTE);
    expect([fleet.started(), fleet.stopped()]).toEqual([130, 0]);
  });

  test('a provider that restarts while the run list fails keeps the agents that it finds', async () => {
    const world = startWorld();
    const fleet = world.fleet(SETTINGS);
    const runs = fleet.hold(6);
    await world.pass(30 * SECOND);
    world.planes[0].stop();
    world.finish(runs);
    world.hcp.faults.add({ effect: 500, path: '/runs' });
    world.planes[0].run(fleet);
    await world.pass(3 * MINUTE);
    expect(fleet.pods()).toEqual({ a: 3, b: 3 });
  });
});

describe('servers that differ', () => {
  test.each([[{ 'X-TFE-Version': 'v202409-1' }], [{ 'X-TFE-Current-Version': '1.0.0' }], [{}]])(
    'one that reports %j scales like any other',
    async (headers) => {
      const world = startWorld();
      world.hcp.productHeaders = { 'TFP-AppName': 'Terraform Enterprise', ...headers };
      const fleet = world.fleet(SETTINGS);
      fleet.hold(4);
      await world.pass(10 * SECOND);
      expect([fleet.size(), fleet.degraded().holds]).toEqual([4, false]);
    },
  );

  test('one with no run list scales from busy agents and a spare, and says so', async () => {
    const world = startWorld({ switches: { oldTfe: true } });
    const fleet = world.fleet(SETTINGS);
    const runs = fleet.hold(4);
    await world.pass(MINUTE);
    expect(fleet.size()).toBe(5);
    expect(fleet.degraded()).toMatchObject({ holds: true, reason: 'RunListUnavailable' });
    world.finish(runs);
    await world.pass(2 * MINUTE);
    expect(fleet.size()).toBe(1);
  });

  test('one that refuses our status filter is asked more widely, with no stale reading', async () => {
    const world = startWorld();
    world.hcp.faults.add({ effect: 400, when: ({ query }) => 'filter[status]' in query });
    const fleet = world.fleet(SETTINGS);
    fleet.hold(3);
    await world.pass(12 * MINUTE, () => expect(fleet.group().feed.queueFailure).toBeUndefined());
    expect(fleet.started()).toBe(3);
  });

  test('a spell of refusals does not leave us with a filter that hides speculative plans', async () => {
    const world = startWorld({ switches: { planOnlyListed: 'whenNamed' } });
    const fleet = world.fleet(SETTINGS);
    world.hcp.faults.add({ effect: 400, path: '/runs', times: 2 });
    fleet.hold(2);
    await world.pass(11 * MINUTE);
    expect(fleet.size()).toBe(2);
  });

  test.each([
    { onPool: false },
    { onWorkspace: false },
    { onPool: false, onWorkspace: false },
    { onWorkspace: false, maxListed: 1 },
  ])(
    'runs of workspaces that inherit their pool reach the right one of three fleets with %j',
    async (inheritedPool) => {
      const world = startWorld({ switches: { inheritedPool } });
      const fleets = manyFleets(world, 3);
      world.hcp.addProject('team', { pool: 'pool-2' });
      fleets[2].hold(3, { pool: undefined, project: 'team' });
      await world.pass(40 * SECOND);
      expect(fleets.map((fleet) => fleet.started())).toEqual([0, 0, 3]);
    },
  );

  test.each(SWITCHES.map((switches) => [switches]))(
    'a burst is served and the fleet empties with %j',
    async (switches) => {
      const world = startWorld({ switches });
      const fleet = world.fleet({ ...SETTINGS, maxReplicas: 8 });
      const runs = [
        ...fleet.queue(4, { planMs: 8_000, applyMs: 8_000 }),
        ...fleet.queue(2, { planOnly: true, planMs: 8_000 }),
      ];
      await world.until(() => runs.every(({ status }) => /applied|finished/.test(status)));
      await world.until(() => fleet.size() === 0);
      expect(fleet.started()).toBeLessThanOrEqual(8);
      expect(fleet.degraded().holds).toBe(false);
      expect(world.hcp.log.filter(({ status }) => status === 429)).toEqual([]);
    },
  );

  test.each([5, 30, 120])('a heartbeat of %i s takes no live agent for dead', async (seconds) => {
    const world = startWorld({
      switches: { heartbeat: { intervalMs: seconds * SECOND, unknownAfterMs: 10 * MINUTE } },
    });
    const fleet = world.fleet({ maxReplicas: 20, spareReplicas: 2 });
    fleet.hold(3);
    await world.pass(8 * MINUTE);
    expect([fleet.started(), fleet.stopped()]).toEqual([5, 0]);
  });

  test('many short jobs in a row are not taken for a fast heartbeat', async () => {
    const world = startWorld({ switches: { pickupLag: { ms: 0 } } });
    const fleet = world.fleet({ minReplicas: 4, maxReplicas: 4 });
    fleet.hold(1);
    await world.pass(10 * SECOND);
    fleet.queue(200, { planOnly: true, planMs: 4_000 });
    await world.pass(5 * MINUTE, () => expect(fleet.states()).toEqual({ a: 'Healthy', b: 'Healthy' }));
    expect(fleet.started()).toBe(4);
  });
});
