import { expect, test } from 'vitest';
import { startWorld } from './virtual/fixture';
import { MINUTE, SECOND } from './virtual/world';

/** A fleet that has had nothing to do for longer than any delay or patience. */
async function rested(settings, { shares, planes, ...options } = {}) {
  const world = startWorld({ planes });
  const fleet = world.fleet({ maxReplicas: 20, ...settings }, shares, options);
  await world.pass(10 * MINUTE);
  return { world, fleet };
}

test('readings that repeat the last one make no new plan', async () => {
  const { world, fleet } = await rested({ minReplicas: 3 }, { maxAgents: 10 });
  const { plan } = fleet.group();
  world.hcp.log.length = 0;
  await world.pass(5 * MINUTE);
  expect(world.hcp.log.length).toBeGreaterThan(200);
  expect(fleet.group().plan).toBe(plan);
});

test('a need that falls after a long rest still waits out scaleDownDelay', async () => {
  const { world, fleet } = await rested({ spareReplicas: 2, scaleDownDelay: '5m' });
  world.hcp.startAgent({ token: world.hcp.addToken(fleet.name).secret, name: 'outsider' });
  const waitedMs = await world.until(() => fleet.size() === 1);
  expect(waitedMs).toBeGreaterThan(5 * MINUTE - 2 * SECOND);
  expect(waitedMs).toBeLessThan(5 * MINUTE + 5 * SECOND);
});

test('a peer that loses an agent after a long rest gets its time to replace it', async () => {
  const shares = { a: { plane: 'east' }, b: { plane: 'west' } };
  const { world, fleet } = await rested({ minReplicas: 6 }, { shares, planes: ['east', 'west'] });
  fleet.clusters.b.agents[0].terminate();
  await world.pass(MINUTE, () => expect(fleet.states()).toEqual({ a: 'Healthy', b: 'Healthy' }));
  expect([fleet.agents(), fleet.started()]).toEqual([{ a: 3, b: 3 }, 7]);
});

test('an idle fleet that the licence holds back takes the slots that another pool frees', async () => {
  const world = startWorld({ switches: { agentLimit: { max: 5 } } });
  const busy = world.fleet({ maxReplicas: 20, spareReplicas: 0 }, { a: {} }, { name: 'busy', maxAgents: 5 });
  const runs = busy.hold(4);
  await world.pass(MINUTE);
  const idle = world.fleet({ minReplicas: 3, maxReplicas: 20 }, { a: {} }, { name: 'idle', maxAgents: 5 });
  await world.pass(5 * MINUTE);
  expect(idle.size()).toBe(1);
  world.finish(runs);
  expect(await world.until(() => idle.size() === 3)).toBeLessThan(30 * SECOND);
});

test('readings that stop coming are reported, though none has failed', async () => {
  const { world, fleet } = await rested();
  fleet.group().binding.account.hcp.client.budgets.general.pause(2 * MINUTE);
  expect(await world.until(() => fleet.degraded().reason === 'StaleReading')).toBeLessThan(30 * SECOND);
  await world.until(() => !fleet.degraded().holds);
});

test('a rival that comes and goes is noticed', async () => {
  const { world, fleet } = await rested({ spareReplicas: 2 });
  fleet.rival = 'another AgentPool';
  await world.pass(2 * SECOND);
  expect(fleet.degraded().reason).toBe('Conflict');
  await world.pass(MINUTE);
  fleet.rival = 'a third AgentPool';
  await world.pass(2 * SECOND);
  expect(fleet.degraded().message).toMatch(/a third/);
});

test('a share that another AgentPool takes over leaves the report', async () => {
  const { world, fleet } = await rested();
  delete fleet.shares.b;
  await world.pass(10 * SECOND);
  expect(fleet.group().report.atProvider.clusters.map(({ name }) => name)).toEqual(['a']);
});

test('an idle agent that stops pinging is missed before HCP Terraform says so', async () => {
  const { world, fleet } = await rested();
  fleet.clusters.a.blockEgress();
  expect(await world.until(() => fleet.agents().b === 1)).toBeLessThan(MINUTE);
});

test("busy agents of a deployment that has no share count again after their cluster's outage", async () => {
  const world = startWorld();
  const fleet = world.fleet({ maxReplicas: 20 }, { a: {} });
  fleet.hold(4);
  await world.pass(MINUTE);
  world.planes[0].groups.get(fleet).own[0].spec.forProvider.autoscaling = undefined;
  await world.pass(2 * MINUTE);
  fleet.clusters.a.loseApiServer();
  await world.pass(12 * SECOND);
  expect(fleet.group().demand.busy).toBe(0);
  fleet.clusters.a.restore();
  await world.pass(4 * MINUTE);
  expect(fleet.group().report.atProvider.demand).toMatchObject({ busy: 4, desired: 5 });
});

test("a cluster's failure is forgotten during half an hour of rest", async () => {
  const { world, fleet } = await rested({ minReplicas: 2 });
  const holdAfterOutage = async () => {
    fleet.clusters.a.loseApiServer();
    await world.pass(20 * SECOND);
    fleet.clusters.a.restore();
    await world.until(() => fleet.states().a === 'Recovering');
    return world.until(() => fleet.states().a === 'Healthy');
  };
  await holdAfterOutage();
  await world.pass(32 * MINUTE);
  expect(await holdAfterOutage()).toBeLessThan(35 * SECOND);
});
