import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  blankLedger,
  currentIn,
  ledgerSchema,
  retiringIn,
  withCurrent,
  withInherited,
  withPublished,
  withRevoked,
} from '../../../src/provider/token/ledger';

const POOL = 'apool-1';
const entry = (id, more = {}) => ({
  id,
  poolId: POOL,
  secret: `${id}.secret`,
  createdAt: 1,
  places: [],
  published: false,
  ...more,
});
const holding = (...tokens) => ({ ...blankLedger('lineage'), tokens });
const ids = (tokens) => tokens.map(({ id }) => id);

test('a new token retires the last, and earlier ones keep the time from which their overlap counts', () => {
  const ledger = withCurrent(withCurrent(holding(entry('a')), entry('b'), 10), entry('c'), 20);
  expect(currentIn(ledger).id).toBe('c');
  expect(retiringIn(ledger).map(({ retiredAt }) => retiredAt)).toEqual([10, 20]);
});

test('a revoked token loses its value, and only the last ten IDs are kept', () => {
  const all = Array.from({ length: 12 }, (_, index) => entry(`at-${index}`));
  const ledger = ids(all).reduce(withRevoked, holding(...all));
  expect(ledger).toMatchObject({ tokens: [], revoked: ids(all).slice(2) });
});

test('a connection Secret publishes the current token alone', () => {
  const { tokens } = withPublished(holding(entry('a', { retiredAt: 1 }), entry('b')));
  expect(tokens.map(({ published }) => published)).toEqual([false, true]);
});

test('of inherited tokens, the newest of the right pool becomes current', () => {
  const found = [entry('old'), entry('new', { createdAt: 2 }), entry('other', { createdAt: 3, poolId: 'apool-2' })];
  expect(currentIn(withInherited(holding(), found, POOL, 9)).id).toBe('new');
});

test('inheriting forgets no token, value or place, displaces no current token, and is safe to repeat', () => {
  const entries = fc.record({
    id: fc.constantFrom('a', 'b', 'c', 'd'),
    poolId: fc.constantFrom(POOL, 'apool-2'),
    secret: fc.constantFrom('value', undefined),
    createdAt: fc.nat(5),
    places: fc.subarray(['east', 'west'].map((cluster) => ({ cluster, namespace: 'agents' }))),
    published: fc.boolean(),
    retiredAt: fc.constantFrom(3, undefined),
  });
  const own = fc.uniqueArray(entries, { selector: ({ id }) => id });
  const property = fc.property(own, fc.array(entries), (tokens, found) => {
    const before = tokens.reduce((ledger, token) => withCurrent(ledger, token, 5), holding());
    const after = ledgerSchema.parse(withInherited(before, found, POOL, 9));
    for (const { id, secret, places, published } of [...tokens, ...found]) {
      const kept = {
        id,
        places: expect.arrayContaining(places),
        ...(secret && { secret }),
        ...(published && { published }),
      };
      expect(after.tokens).toContainEqual(expect.objectContaining(kept));
    }
    expect(after.tokens.length - retiringIn(after).length).toBeLessThanOrEqual(1);
    if (currentIn(before)) expect(currentIn(after).id).toBe(currentIn(before).id);
    expect(withInherited(after, found, POOL, 10)).toEqual(after);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});
