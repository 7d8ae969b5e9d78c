import fc from 'fast-check';
import { expect, test } from 'vitest';
import { plan } from '../../../src/provider/scaling/plan';

const sum = (items, of) => items.reduce((all, item) => all + of(item), 0);
const desiredIn = ({ shares }) => Object.fromEntries([...shares].map(([key, { desired }]) => [key, desired]));

const share = (key, more) => ({
  ...{ key, weight: 1, priority: 0, min: 0, max: Infinity, role: 'local', leaving: false },
  ...{ delivered: 0, busy: 0, registrations: 0, ...more },
});

function inputOf({ shares, waiting = 0, mayShrink = true, settings, ...more }) {
  const busy = sum(shares, (each) => each.busy);
  return {
    ...{ now: 0, shares, agentsKnown: true, closing: false, ...more },
    settings: { maxReplicas: 20, spareReplicas: 0, scaleDownDelay: '0s', ...settings },
    demand: { waiting, busy, work: waiting + busy, covered: 0, external: 0, mayShrink },
  };
}

const anyShare = fc.record({
  weight: fc.integer({ min: 1, max: 4 }),
  priority: fc.nat(1),
  min: fc.nat(2),
  max: fc.oneof(fc.constant(Infinity), fc.integer({ min: 4, max: 12 })),
  busy: fc.nat(3),
  idle: fc.nat(4),
});
const anyCase = fc.record({
  shares: fc
    .array(anyShare, { minLength: 1, maxLength: 4 })
    .map((all) => all.map((each, n) => share(`c${n}`, { ...each, delivered: each.busy + each.idle }))),
  waiting: fc.nat(50),
  settings: fc.record({
    minReplicas: fc.nat(8),
    maxReplicas: fc.integer({ min: 12, max: 40 }),
    spareReplicas: fc.nat(2),
  }),
});
const forAny = (check) => fc.assert(fc.property(anyCase, check), { seed: 1, numRuns: 400 });

test('the clusters together are asked for the need, within the bounds of the pool and their own', () =>
  forAny((given) => {
    const { shares, settings, demand } = inputOf(given);
    const result = plan(inputOf(given));
    const floors = sum(shares, ({ min, busy }) => Math.max(min, busy));
    const need = Math.max(demand.work + settings.spareReplicas, settings.minReplicas, floors);
    expect(result.total).toBe(Math.min(need, settings.maxReplicas));
    expect(sum([...result.shares.values()], ({ asked }) => asked)).toBe(
      Math.min(
        result.total,
        sum(shares, ({ max }) => max),
      ),
    );
    for (const { key, min, max, busy } of shares) {
      expect(result.shares.get(key).asked).toBeLessThanOrEqual(max);
      expect(result.shares.get(key).desired).toBeGreaterThanOrEqual(Math.max(busy, floors <= result.total ? min : 0));
    }
  }));

test('the order of the clusters does not matter', () =>
  forAny((given) => {
    expect(plan(inputOf({ ...given, shares: given.shares.toReversed() }))).toEqual(plan(inputOf(given)));
  }));

test('equal input moves nobody', () =>
  forAny((given) => {
    const first = plan(inputOf(given));
    expect(desiredIn(plan(inputOf({ ...given, now: 1_000 }), first))).toEqual(desiredIn(first));
  }));

test('registered agents are let go only as far as the pool has them to spare', () =>
  forAny((given) => {
    const result = plan(inputOf(given));
    const kept = sum(given.shares, ({ key, delivered }) => Math.min(delivered, desiredIn(result)[key]));
    const needed = sum([...result.shares.values()], ({ asked }) => asked);
    expect(kept).toBeGreaterThanOrEqual(
      Math.min(
        needed,
        sum(given.shares, ({ delivered }) => delivered),
      ),
    );
  }));

test('a doubtful reading never lowers the total', () =>
  forAny((given) => {
    const first = plan(inputOf(given));
    expect(plan(inputOf({ ...given, now: 60_000, waiting: 0, mayShrink: false }), first).total).toBe(first.total);
  }));

test('two control planes arrive at one split, whichever clusters each runs', () =>
  forAny((given) => {
    fc.pre(given.shares.length > 1);
    const [one, other] = [0, 1].map((side) => {
      const shares = given.shares.map((each, n) => ({ ...each, role: n % 2 === side ? 'local' : 'peer' }));
      return [...plan(inputOf({ ...given, shares })).shares.values()].map(({ asked }) => asked);
    });
    expect(one).toEqual(other);
    expect(Math.min(...one)).toBeGreaterThan(0);
  }));

test('a drained cluster gives up its agents one for one, as their replacements register', () => {
  const settings = { minReplicas: 3, maxReplicas: 3 };
  let last;
  const steps = [0, 1, 3].map((delivered) => {
    const shares = [share('new', { delivered }), share('old', { delivered: 3, leaving: true })];
    return desiredIn((last = plan(inputOf({ shares, settings }), last))).old;
  });
  expect(steps).toEqual([3, 2, 0]);
});

test.each([
  ['maxReplicas', { settings: { maxReplicas: 4 }, shares: [share('a')] }],
  ['maxAgents', { licence: { slots: 6, usedByOthers: 2 }, shares: [share('a')] }],
  ['clusters.maxReplicas', { shares: [share('a', { max: 4 })] }],
])('the plan names %s when that keeps it below the need', (field, given) => {
  const result = plan(inputOf({ ...given, waiting: 10 }));
  expect([result.limitedBy, desiredIn(result)]).toEqual([field, { a: 4 }]);
});

test('a lost cluster gets nothing, and a paused one is counted as it is', () => {
  const shares = [share('a'), share('lost', { role: 'lost' }), share('paused', { role: 'paused', delivered: 2 })];
  expect(desiredIn(plan(inputOf({ shares, waiting: 7 })))).toEqual({ a: 5, lost: 0, paused: 2 });
});

test('a drained cluster does not give way to agents whose Pods nobody has looked at, since they may be stopping', () => {
  const desiredWith = (unchecked) => {
    const shares = [share('old', { leaving: true, delivered: 4 }), share('back', { delivered: 4, unchecked })];
    return desiredIn(plan(inputOf({ shares, settings: { minReplicas: 4, maxReplicas: 4 } }))).old;
  };
  expect([desiredWith(true), desiredWith(false)]).toEqual([4, 0]);
});

test('a drained cluster keeps agents that have only missed their pings, until their replacements register', () => {
  const desiredWith = (delivered) => {
    const shares = [share('old', { leaving: true, silent: 4 }), share('new', { delivered })];
    return desiredIn(plan(inputOf({ shares, settings: { minReplicas: 4, maxReplicas: 4 } }))).old;
  };
  expect([desiredWith(0), desiredWith(4)]).toEqual([4, 0]);
});
