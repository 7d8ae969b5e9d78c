import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as names from '../../../src/provider/deployment/names';

const { prefixOf, prefixOfAgent, revisionOfAgent } = names;
const SEEDED = { seed: 5, numRuns: 500 };
const fleetIds = fc.oneof(fc.string({ unit: 'grapheme' }), fc.stringMatching(/^[a-z]{1,9}\/[-a-f0-9.]{1,70}$/));

test("any fleet's workload name is a DNS label that Pod names keep whole, and its agents lead back to it", () => {
  const property = fc.property(fleetIds, fc.string(), (fleetId, cluster) => {
    const prefix = prefixOf(fleetId, cluster);
    const workload = `${prefix}-0123abcd`;
    expect(workload).toMatch(/^[a-z][-a-z0-9]{0,45}$/);
    for (const pod of [`${workload}-7d686dc4dd-jqw5k`, `${workload}-a1b2c3-jqw5k`])
      expect([prefixOfAgent(pod), revisionOfAgent(pod)]).toEqual([prefix, '0123abcd']);
  });
  fc.assert(property, SEEDED);
});

test('a prefix is a stored format, which differs by namespace and by cluster', () => {
  expect(prefixOf('platform/prod', 'a')).toBe('prod-24e4b73f-ac8d83');
  expect(new Set([prefixOf('x/prod', 'a'), prefixOf('y/prod', 'a'), prefixOf('x/prod', 'b')]).size).toBe(3);
});

test("other people's agents belong to no share", () => {
  for (const name of ['vm-1', 'agents-of-prod-7d686dc4dd-jqw5k', prefixOf('x/prod', 'a')])
    expect(prefixOfAgent(name)).toBeUndefined();
});

test("all of a share's Secrets have reserved names", () => {
  const prefix = prefixOf('x/prod', 'a');
  for (const name of [
    names.anchorName(prefix),
    names.tokenSecretName(prefix, 'at-1'),
    names.caSecretName(prefix, 'pem'),
  ])
    expect(name).toMatch(names.RESERVED_SECRET);
});
