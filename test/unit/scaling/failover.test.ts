import { describe, expect, test } from 'vitest';
import { startWorld } from './virtual/fixture';
import { MINUTE, SECOND } from './virtual/world';

const FIXED = { minReplicas: 6, maxReplicas: 6 };
const SCALED = { maxReplicas: 20, spareReplicas: 0 };

async function settled(settings, shares) {
  const world = startWorld();
  const fleet = world.fleet(settings, shares);
  await world.pass(2 * MINUTE);
  return { world, fleet, ...fleet.clusters };
}

describe('a failing cluster', () => {
  test('is covered within 15 s when it dies with its agents listed as idle', async () => {
    const { world, fleet, b } = await settled(FIXED);
    b.lose();
    expect(await world.until(() => fleet.pods().a === 6)).toBeLessThanOrEqual(15 * SECOND);
    await world.pass(10 * MINUTE, () => expect(fleet.pods().a).toBe(6));
  });

  test('keeps its pending Pods when it is full, even once its cover is busy', async () => {
    const { world, fleet, b } = await settled(SCALED);
    b.capacity = 2;
    fleet.hold(10);
    expect(await world.until(() => fleet.agents().a === 8)).toBeLessThanOrEqual(MINUTE);
    await world.pass(5 * MINUTE, () => expect(fleet.pods()).toEqual({ a: 8, b: 5 }));
    expect(fleet.degraded().message).toMatch(/cluster "b".*cannot be scheduled/);
  });

  test('keeps one probe when its Pods cannot register, and is not healed by having nothing to do', async () => {
    const { world, fleet, b } = await settled(SCALED);
    b.blockEgress();
    fleet.hold(6);
    await world.until(() => fleet.agents().a === 6);
    await world.pass(5 * MINUTE, () => expect([fleet.pods(), fleet.states().b]).toEqual([{ a: 6, b: 1 }, 'Failing']));
    b.restore();
    await world.pass(2 * MINUTE);
    expect([fleet.pods(), fleet.states().b]).toEqual([{ a: 6, b: 0 }, 'Healthy']);
  });

  test('is covered when its running agents lose their way out', async () => {
    const { world, fleet, b } = await settled(FIXED);
    b.blockEgress();
    expect(await world.until(() => fleet.pods().a === 6)).toBeLessThanOrEqual(MINUTE);
  });

  test('counts its agents again when only its API server is down, and growth goes elsewhere', async () => {
    const { world, fleet, b } = await settled({ ...SCALED, minReplicas: 6 });
    b.loseApiServer();
    await world.pass(2 * MINUTE);
    expect([fleet.agents(), fleet.states().b]).toEqual([{ a: 3, b: 3 }, 'Failing']);
    fleet.hold(10);
    await world.pass(20 * SECOND);
    expect(fleet.agents()).toEqual({ a: 7, b: 3 });
  });

  test('spills to a lower priority, which gives way again only to agents that have registered', async () => {
    const { world, fleet, a } = await settled(FIXED, { a: {}, b: { priority: 1 } });
    expect(fleet.pods()).toEqual({ a: 6, b: 0 });
    a.lose();
    await world.until(() => fleet.agents().b === 6);
    a.restore();
    await world.pass(2 * MINUTE, () => expect(fleet.agents().a + fleet.agents().b).toBeGreaterThanOrEqual(6));
    expect(fleet.pods()).toEqual({ a: 6, b: 0 });
  });

  test('must do well for twice as long after each failure', async () => {
    const { world, fleet, b } = await settled(FIXED);
    const holds = [];
    for (let round = 0; round < 3; round++) {
      b.lose();
      await world.until(() => fleet.agents().a === 6);
      b.restore();
      await world.until(() => fleet.states().b === 'Recovering');
      holds.push(Math.round((await world.until(() => fleet.pods().a === 3)) / (10 * SECOND)) * 10);
    }
    expect(holds).toEqual([30, 60, 120]);
  });

  test('gets its share back only once, however often it flaps', async () => {
    const { world, fleet, a, b } = await settled(FIXED);
    for (let round = 0; round < 10; round++) {
      b.lose();
      await world.pass(20 * SECOND);
      b.restore();
      await world.pass(25 * SECOND);
    }
    expect([fleet.pods().a, a.started.length]).toEqual([6, 6 + 3]);
  });
});
