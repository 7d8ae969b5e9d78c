import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesWildcard } from '../../../src/provider/wildcard';

test('a pattern matches what the same regular expression would', () => {
  const text = (units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  fc.assert(
    fc.property(text('ab*'), text('abA'), (pattern, name) => {
      expect(matchesWildcard(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`, 'i').test(name));
    }),
    { seed: 1, numRuns: 3_000 },
  );
});

test('no other character is special', () => {
  expect([matchesWildcard('a.c', 'abc'), matchesWildcard('a.(*', 'a.(x')]).toEqual([false, true]);
});
