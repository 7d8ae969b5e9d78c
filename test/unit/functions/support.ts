import { expect } from 'vitest';
import { CLAIM_NAME, CLAIM_NAMESPACE } from '../../../apis/names';
import { runFunction } from '../../../src/functions/run-function';
import { runFunction as protocol } from '../../../src/sandbox/crossplane/protocol';

export const OWNERS = {
  claim: { name: 'prod-x7k2p', uid: 'u1', labels: { [CLAIM_NAME]: 'prod', [CLAIM_NAMESPACE]: 'platform' } },
  namespaced: { name: 'prod', namespace: 'platform', uid: 'u1' },
  // Crossplane 1.20 leaves the claim's labels empty when there is no claim.
  unclaimed: { name: 'prod', uid: 'u1', labels: { [CLAIM_NAME]: '', [CLAIM_NAMESPACE]: '' } },
};

/** `observed` maps keys to objects. Other options go into the request as they are. */
export function requestFor(spec, { owner = OWNERS.claim, annotations, status, observed = {}, ...rest } = {}) {
  const composite = { resource: { metadata: { ...owner, annotations }, spec, status } };
  const resources = Object.fromEntries(Object.entries(observed).map(([key, resource]) => [key, { resource }]));
  return { meta: { tag: 'tag' }, observed: { composite, resources }, ...rest };
}

/** Calls the function as Crossplane would, through a codec that shares nothing with its own. */
export function call(spec, options) {
  return protocol.responseDeserialize(runFunction(protocol.requestSerialize(requestFor(spec, options))).response);
}

/** The desired resources by key. */
export function compose(spec, options) {
  const { results, desired } = call(spec, options);
  expect(results).toBeUndefined();
  return Object.fromEntries(Object.entries(desired.resources).map(([key, { resource }]) => [key, resource]));
}

/** Their `spec.forProvider` by key. */
export function parameters(spec, options) {
  return Object.fromEntries(Object.entries(compose(spec, options)).map(([key, each]) => [key, each.spec.forProvider]));
}

/** The message of a refusal, which must be fatal and reach the claim. */
export function refusalOf(spec, options) {
  const { results, conditions } = call(spec, options);
  expect(results).toEqual([
    { severity: 'Fatal', reason: 'InvalidSpec', target: 'CompositeAndClaim', message: expect.any(String) },
  ]);
  const { message } = results[0];
  expect(conditions).toMatchObject([{ status: 'True', reason: 'InvalidSpec', target: 'CompositeAndClaim', message }]);
  return message;
}

export function clustersNamed(...names) {
  return names.map((name) => ({ name }));
}

export function numberedClusters(count) {
  return Array.from({ length: count }, (_, index) => ({ name: `c${index}` }));
}
