import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { planRollout } from '../../../src/provider/deployment/rollout';

const SEEDED = { seed: 5, numRuns: 1_000 };
const sum = (numbers) => numbers.reduce((all, number) => all + number, 0);
const surgeOf = (desired) => Math.max(1, Math.floor(desired / 4));

const standing = (revision, maySignal) =>
  fc
    .record({ idle: fc.nat(12), busy: fc.nat(6), maySignal })
    .map(({ idle, busy, maySignal }) => ({ revision, serving: idle + busy, busy, maySignal }));

/** Any moment of a rollout from `old`, which may have overtaken one to `between`. Without a fallback, it is a revert. */
const moments = ({ maySignal = fc.boolean(), tight = fc.constant(undefined), retiring = fc.constant(false) } = {}) =>
  fc.record({
    desired: fc.nat(40),
    wanted: fc
      .tuple(standing('new', maySignal), fc.boolean(), fc.boolean())
      .map(([wanted, seen, troubled]) => ({ ...wanted, seen: seen || wanted.serving > 0, troubled })),
    others: fc.tuple(standing('between', maySignal), standing('old', maySignal)),
    fallback: fc.constantFrom('old', undefined),
    retiring,
    tight,
  });

function forAll(arbitrary, check) {
  const property = fc.property(arbitrary, (input) => {
    const { sizes, promote } = planRollout(input);
    const all = [input.wanted, ...input.others];
    const staying = sum(all.map(({ revision, serving }) => Math.min(serving, sizes.get(revision))));
    const [serving, busy] = ['serving', 'busy'].map((field) => sum(all.map((each) => each[field])));
    check({ input, sizes, promote, all, staying, serving, busy, total: sum([...sizes.values()]) });
  });
  fc.assert(property, SEEDED);
}

describe('at any moment of a rollout', () => {
  test('a registered agent goes only if enough registered ones stay', () => {
    forAll(moments({ retiring: fc.boolean() }), ({ input, staying, serving }) =>
      expect(staying).toBeGreaterThanOrEqual(Math.min(input.desired, serving)),
    );
  });

  test('the surge is a quarter, and at least one', () => {
    forAll(moments({ maySignal: fc.constant(true) }), ({ input, total, busy }) => {
      const desired = Math.max(input.desired, busy);
      expect(total).toBeGreaterThanOrEqual(desired);
      expect(total).toBeLessThanOrEqual(desired + surgeOf(desired));
    });
  });

  test('the share is never smaller than its busy agents', () => {
    forAll(moments({ tight: fc.constantFrom('turn', 'wait', undefined) }), ({ total, busy }) =>
      expect(total).toBeGreaterThanOrEqual(busy),
    );
  });

  test('a busy agent that would not survive a signal stays, even in a drain', () => {
    forAll(moments({ maySignal: fc.constant(false), retiring: fc.boolean() }), ({ all, sizes }) => {
      for (const { revision, busy } of all) expect(sizes.get(revision)).toBeGreaterThanOrEqual(busy);
    });
  });

  test('a revision that has never registered gets one canary, and the old kind meets all demand', () => {
    const unproven = moments().map((input) => ({
      ...input,
      fallback: 'old',
      wanted: { ...input.wanted, serving: 0, busy: 0, seen: false },
    }));
    forAll(unproven, ({ input, sizes, promote, total }) => {
      expect([sizes.get('new'), promote]).toEqual([1, false]);
      expect(total - 1).toBeGreaterThanOrEqual(input.desired);
    });
  });

  test('at the agent limit, at most one agent goes early, and only in its turn', () => {
    forAll(moments({ tight: fc.constantFrom('turn', 'wait') }), ({ input, staying, serving }) =>
      expect(staying).toBeGreaterThanOrEqual(Math.min(input.desired, serving) - Number(input.tight === 'turn')),
    );
  });
});

describe('a rollout from start to end', () => {
  /** Follows the plan in a cluster where `registering(step)` starting agents register at each step, slots allowing. */
  function play({ desired, busy = 0, limit = Infinity, registering }) {
    let [old, fresh, fallback, least] = [desired, 0, 'old', desired];
    for (let step = 0; step < 4 * desired + 10; step++) {
      const { sizes, promote } = planRollout({
        desired,
        wanted: {
          revision: 'new',
          serving: fresh,
          busy: 0,
          maySignal: true,
          seen: fresh > 0 || !fallback,
          troubled: false,
        },
        others: [{ revision: 'old', serving: old, busy: Math.min(busy, old), maySignal: true }],
        fallback,
        retiring: false,
        tight: limit < Infinity ? 'turn' : undefined,
      });
      if (promote) fallback = undefined;
      old = Math.min(old, sizes.get('old'));
      least = Math.min(least, old + Math.min(fresh, sizes.get('new')));
      fresh = Math.min(sizes.get('new'), fresh + registering(step), limit - old);
    }
    return { old, fresh, promoted: !fallback, least };
  }
  /** Some steps see no registration, but never two in a row. */
  const pace = fc
    .array(fc.nat(5), { minLength: 1 })
    .map((counts) => (step) => Math.max(step % 2, counts[step % counts.length]));

  test('ends on the new revision with no dip, however slowly agents register and however many are busy', () => {
    const property = fc.property(fc.nat(60), fc.nat(60), pace, (desired, busy, registering) => {
      expect(play({ desired, busy, registering })).toEqual({ old: 0, fresh: desired, promoted: true, least: desired });
    });
    fc.assert(property, SEEDED);
  });

  test('at the agent limit replaces every idle agent, one at a time, and leaves the busy ones', () => {
    const property = fc.property(fc.integer({ min: 1, max: 30 }), fc.nat(30), pace, (idle, busy, registering) => {
      const desired = idle + busy;
      const end = { old: busy, fresh: idle, promoted: busy === 0, least: desired - 1 };
      expect(play({ desired, busy, limit: desired, registering })).toEqual(end);
    });
    fc.assert(property, SEEDED);
  });
});
