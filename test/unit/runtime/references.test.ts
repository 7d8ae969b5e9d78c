import { expect, test } from 'vitest';
import { resolvePool } from '../../../src/provider/runtime/references';

const metadata = (name, owner) => ({
  name,
  creationTimestamp: '2020-01-01T00:00:00Z',
  annotations: { 'crossplane.io/external-name': `apool-${name}` },
  ownerReferences: [{ uid: owner, controller: true }],
});
const pools = {
  all: () => [{ metadata: metadata('a', 'theirs') }, { metadata: metadata('b', 'ours') }],
  beside: () => undefined,
};
const resolve = (forProvider) => resolvePool({ metadata: metadata('token', 'ours'), spec: { forProvider } }, pools);

test('matchControllerRef selects only a pool of the same composite', () => {
  expect(resolve({ agentPoolIdSelector: {} }).agentPoolId).toBe('apool-a');
  expect(resolve({ agentPoolIdSelector: { matchControllerRef: true } }).agentPoolId).toBe('apool-b');
});

test('a reference to nothing is an error unless its resolution is Optional', () => {
  expect(() => resolve({ agentPoolIdRef: { name: 'none' } })).toThrow('AgentPool "none" does not exist');
  expect(resolve({ agentPoolIdRef: { name: 'none', policy: { resolution: 'Optional' } } })).toBeUndefined();
});
