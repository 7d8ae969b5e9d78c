import { describe, expect, test } from 'vitest';
import { startWorld } from './virtual/fixture';
import { MINUTE, SECOND } from './virtual/world';

const SETTINGS = { maxReplicas: 20, spareReplicas: 0 };

describe('demand', () => {
  test('runs that wait for a person need no agent, and confirming one starts exactly one', async () => {
    const world = startWorld();
    const fleet = world.fleet(SETTINGS);
    const statuses = ['planned', 'cost_estimated', 'policy_checked', 'policy_override'];
    const runs = Array.from({ length: 10 }, (_, n) => fleet.queue(1, { restIn: statuses[n % 4], hold: 'apply' })[0]);
    await world.until(() => runs.every(({ status, restIn }) => status === restIn));
    await world.pass(45 * SECOND);
    expect(fleet.size()).toBe(0);

    const before = fleet.started();
    world.hcp.confirmRun(runs[0]);
    await world.pass(MINUTE);
    expect([runs[0].status, fleet.started() - before]).toEqual(['applying', 1]);
  });

  test.each(['always', 'whenNamed'])(
    'speculative plans of one workspace wake an empty pool (listed %s)',
    async (when) => {
      const world = startWorld({ switches: { planOnlyListed: when } });
      const fleet = world.fleet(SETTINGS);
      await world.pass(MINUTE);
      const runs = fleet.hold(3, { workspace: 'core' });
      await world.pass(15 * SECOND);
      expect(runs.map(({ status }) => status)).toEqual(['planning', 'planning', 'planning']);
      expect(fleet.started()).toBe(3);
    },
  );

  test('runs that take turns in one workspace share one agent from first to last', async () => {
    const world = startWorld();
    const fleet = world.fleet(SETTINGS);
    const runs = fleet.queue(20, { workspace: 'core', planMs: 4_300, applyMs: 5_900 });
    await world.until(() => runs.every(({ status }) => status === 'applied'));
    expect(fleet.started()).toBe(1);
  });

  test('runs of a locked workspace start no agent', async () => {
    const world = startWorld();
    const fleet = world.fleet(SETTINGS);
    world.hcp.addWorkspace('core', { pool: 'prod' });
    world.hcp.lockWorkspace('core');
    fleet.queue(5, { workspace: 'core' });
    await world.pass(MINUTE);
    expect([fleet.group().plan.total, fleet.started()]).toEqual([0, 0]);
  });

  test.each([1, 2, 3])('30 runs of mixed lengths start 30 agents and the spare (seed %i)', async (seed) => {
    const world = startWorld({ seed, switches: { pickupLag: { ms: 200, spreadMs: 1_500 } } });
    const fleet = world.fleet({ maxReplicas: 100 }, { a: {}, b: {}, c: {} });
    await world.pass(MINUTE);
    const runs = Array.from(
      { length: 30 },
      (_, n) => fleet.queue(1, { planMs: 9_000 + n * 170 * seed, applyMs: 15_000 })[0],
    );
    await world.until(() => runs.every(({ status }) => status === 'applied'));
    expect(fleet.started()).toBe(31);
  });

  test('a run is not kept waiting by the heartbeats of many busy agents', async () => {
    const world = startWorld({ stepMs: 125 });
    const fleet = world.fleet({ ...SETTINGS, maxReplicas: 100 });
    for (let count = 1; count <= 40; count++) {
      fleet.hold(1);
      const tookMs = await world.until(() => fleet.size() === count);
      // Until the heartbeat is known, a ping may be a change of job.
      expect(tookMs).toBeLessThanOrEqual(count > 10 ? 4 * SECOND : 7 * SECOND);
      await world.pass(4_000 + count * 50);
    }
  });

  test('work that no list shows is found through the spare', async () => {
    const world = startWorld();
    const fleet = world.fleet({ maxReplicas: 20 });
    const jobs = Array.from({ length: 4 }, () => world.hcp.queueHiddenWork('prod', Infinity));
    await world.pass(MINUTE);
    expect(jobs.every(({ startedAt }) => startedAt)).toBe(true);
    expect(fleet.size()).toBe(5);
  });

  test('idle agents outside the fleet stop counting once they leave runs waiting', async () => {
    const world = startWorld({ switches: { pickupLag: { ms: 5 * MINUTE } } });
    const fleet = world.fleet(SETTINGS);
    world.hcp.addVmAgent({ pool: 'prod' });
    fleet.hold(1);
    await world.pass(MINUTE);
    expect(fleet.size()).toBe(0);
    await world.pass(MINUTE);
    expect(fleet.size()).toBe(1);
  });
});

describe('growing and shrinking', () => {
  test('a long scaleDownDelay delays shrinking only, and a failed request does not restart it', async () => {
    const world = startWorld();
    const fleet = world.fleet({ ...SETTINGS, scaleDownDelay: '30m' });
    const runs = fleet.hold(1);
    await world.until(() => fleet.size() === 1);
    await world.pass(5 * SECOND);
    runs.push(...fleet.hold(8));
    expect(await world.until(() => fleet.size() === 9)).toBeLessThanOrEqual(4 * SECOND);
    await world.pass(MINUTE);

    world.finish(runs);
    await world.pass(20 * MINUTE);
    world.hcp.faults.add({ effect: 500, times: 3 });
    await world.pass(9.9 * MINUTE);
    expect(fleet.size()).toBe(9);
    await world.pass(20 * SECOND);
    expect(fleet.size()).toBe(0);
  });

  test('slow pickup neither overshoots nor retires an idle agent while runs wait', async () => {
    const world = startWorld({ switches: { pickupLag: { ms: 1_000, spreadMs: 3 * MINUTE } } });
    const fleet = world.fleet({ ...SETTINGS, maxReplicas: 200 });
    const runs = fleet.queue(120, { planOnly: true, planMs: 40 * SECOND });
    await world.until(() => runs.every(({ jobs }) => jobs[0]?.startedAt));
    expect([fleet.started(), fleet.stopped()]).toEqual([120, 0]);
    await world.until(() => fleet.size() === 0);
  });

  test('one run that no agent can take does not keep a large fleet for good', async () => {
    const world = startWorld();
    const fleet = world.fleet(SETTINGS);
    const runs = fleet.hold(10);
    await world.pass(MINUTE);
    world.hcp.setSwitches({ runStates: { concurrency: 0 } });
    fleet.hold(1);
    await world.pass(10 * SECOND);
    world.finish(runs);
    await world.pass(6 * MINUTE);
    expect(fleet.size()).toBe(1);
  });

  test('busy agents in one cluster do not cost another its minimum', async () => {
    const world = startWorld({ switches: { pickupLag: { ms: 100 } } });
    const fleet = world.fleet(SETTINGS, { a: {}, b: { minReplicas: 1, priority: 1 } });
    const runs = fleet.hold(5);
    await world.pass(MINUTE);
    world.finish(runs.filter(({ jobs }) => jobs[0].agentName.startsWith(fleet.clusters.b.prefix)));
    await world.pass(2 * MINUTE);
    expect(fleet.pods()).toEqual({ a: 4, b: 1 });
  });

  test('a schedule keeps warm agents in office hours, and busy ones outlast it', async () => {
    const world = startWorld({ now: '2026-03-02T07:59:00Z' });
    const window = { days: ['Mon', 'Fri'], start: '09:00', end: '18:00', timeZone: 'Europe/Berlin', minReplicas: 10 };
    const fleet = world.fleet({ ...SETTINGS, schedules: [window] });
    await world.pass(59 * SECOND);
    expect(fleet.size()).toBe(0);
    await world.pass(2 * SECOND);
    expect(fleet.size()).toBe(10);

    await world.skipTo('2026-03-02T16:59:00Z');
    const runs = fleet.hold(2);
    await world.pass(59 * SECOND);
    expect(fleet.size()).toBe(10);
    await world.pass(5 * SECOND);
    expect(fleet.size()).toBe(2);
    world.finish(runs);
    await world.pass(MINUTE);
    expect([fleet.size(), ...runs.map(({ status }) => status)]).toEqual([
      0,
      'planned_and_finished',
      'planned_and_finished',
    ]);
  });

  test('an agent that takes a two-hour job with its SIGTERM finishes it, and needs no replacement', async () => {
    const world = startWorld({ stepMs: 5_000, switches: { draining: 'racesSignal' } });
    const fleet = world.fleet(SETTINGS, { a: {} });
    const runs = fleet.hold(5);
    await world.pass(MINUTE);
    world.finish(runs.slice(2));
    await world.pass(5 * SECOND);
    const { a } = fleet.clusters;
    const resize = a.resize.bind(a);
    let job;
    a.resize = (replicas) => {
      if (replicas < 5) job ??= world.hcp.queueHiddenWork('prod', 120 * MINUTE);
      resize(replicas);
    };
    await world.pass(5 * MINUTE);
    expect([fleet.size(), a.agents.length, fleet.started()]).toEqual([2, 3, 5]);
    await world.skipTo(Date.now() + 120 * MINUTE);
    expect([job.outcome, a.agents.length]).toEqual(['finished', 2]);
  });

  test('status is written at most once in five seconds through bursts, and not at all at rest', async () => {
    const world = startWorld();
    const fleet = world.fleet({ maxReplicas: 40 }, Object.fromEntries([...'abcdefghij'].map((name) => [name, {}])));
    await world.pass(20 * SECOND);
    fleet.reportedAt.length = 0;
    for (const count of [30, 3, 17, 25]) {
      fleet.queue(count, { planMs: 7_000, applyMs: 11_000 });
      await world.pass(45 * SECOND);
    }
    await world.pass(MINUTE);
    const times = fleet.reportedAt.splice(0);
    expect(times.length).toBeGreaterThan(10);
    expect(Math.min(...times.slice(1).map((at, n) => at - times[n]))).toBeGreaterThanOrEqual(5 * SECOND);
    await world.pass(2 * MINUTE);
    expect(fleet.reportedAt).toEqual([]);
  });

  test('two pools stay within the licence together', async () => {
    const world = startWorld({ switches: { agentLimit: { max: 6 } } });
    const [one, two] = ['one', 'two'].map((name) => world.fleet(SETTINGS, { a: {} }, { name, maxAgents: 6 }));
    const runs = one.hold(4);
    await world.pass(20 * SECOND);
    two.hold(4);
    await world.pass(MINUTE);
    expect([one.started(), two.started()]).toEqual([4, 2]);
    expect(two.degraded()).toMatchObject({ holds: true, reason: 'AgentLimitReached' });
    world.finish(runs);
    await world.pass(MINUTE);
    expect([one.size(), two.size(), two.degraded().holds]).toEqual([0, 4, false]);
  });
});
