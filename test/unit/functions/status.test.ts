import { describe, expect, test } from 'vitest';
import { call, clustersNamed, compose, numberedClusters } from './support';

const SPEC = {
  clusters: clustersNamed('a', 'b'),
  tokens: [{ name: 'vms', writeConnectionSecretToRef: { name: 's' } }],
};
const KEYS = Object.keys(compose(SPEC));

/** Every resource of a healthy fleet, with `changes` to the conditions and other status fields of some. */
function observedFleet(changes = {}, keys = KEYS) {
  const observe = (key) => {
    const { atProvider, deletionPolicy = 'Delete', ...changed } = changes[key] ?? {};
    const conditions = Object.entries({
      Ready: 'True',
      Synced: 'True',
      Serving: key.endsWith('pool') && 'True',
      ...changed,
    })
      .filter(([, state]) => state)
      .map(([type, state]) => ({ type, ...(typeof state === 'string' ? { status: state } : state) }));
    return [key, { status: { atProvider, deletionPolicy, conditions } }];
  };
  return Object.fromEntries(keys.map(observe));
}

const answerTo = (changes, options) => call(SPEC, { observed: observedFleet(changes), ...options });
const failing = (message) => ({ Synced: { status: 'False', reason: 'ReconcileError', message } });

describe('readiness', () => {
  const unready = (changes) => KEYS.filter((key) => answerTo(changes).desired.resources[key].ready === 'False');

  test('one region down leaves the fleet ready', () => {
    expect(unready({ 'agents-b': { Ready: 'False' }, 'token-b': { Ready: false } })).toEqual([]);
  });

  test.each([{ Serving: 'False' }, { Serving: false }, { Ready: 'False' }])(
    'a pool with %j holds it back, and every resource then answers for itself',
    (pool) => expect(unready({ pool, 'agents-b': { Ready: 'False' } })).toEqual(['pool', 'agents-b']),
  );

  test('an extra token holds it back', () => {
    expect(unready({ 'extra-token-vms': { Ready: 'False' } })).toEqual(['extra-token-vms']);
  });

  test("the composite's own readiness is left to Crossplane", () => {
    expect(answerTo().desired.composite.ready).toBeUndefined();
  });
});

describe('reruns', () => {
  test('at rest there is no ttl and no result', () => {
    const { meta, results } = answerTo({}, { status: { conditions: [{ type: 'Responsive', status: 'True' }] } });
    expect({ meta, results }).toEqual({ meta: { tag: 'tag' } });
  });

  test('the ttl is short until the fleet is ready, and while Crossplane drops its events', () => {
    expect(answerTo({ pool: { Serving: 'False' } }).meta.ttl).toEqual({ seconds: 2 });
    expect(answerTo({ pool: { Serving: 'False', Degraded: 'True' } }).meta.ttl).toEqual({ seconds: 5 });
    const status = { conditions: [{ type: 'Responsive', status: 'False' }] };
    expect(answerTo({}, { status }).meta.ttl).toEqual({ seconds: 5 });
  });
});

describe('status', () => {
  const demand = { waiting: 3, busy: 12, external: 0, desired: 16, limitedBy: '' };
  const counts = { desired: 1, registered: 1, outdated: 0, draining: 0 };
  const cluster = { name: 'gone', state: 'Draining', ...counts, tokenId: 'at-1', reason: '', message: '' };
  const statusOf = ({ desired }) => desired.composite?.resource.status;

  test("it is the pool's report, with only the declared fields", () => {
    const atProvider = {
      id: 'apool-1',
      name: 'x',
      demand: { ...demand, more: 1 },
      clusters: [{ ...cluster, more: 1 }],
    };
    const expected = { agentPoolId: 'apool-1', demand, clusters: [cluster], deletionPolicy: 'Delete' };
    expect(statusOf(answerTo({ pool: { atProvider } }))).toEqual(expected);
  });

  test('a null or misshapen field is left out, and so is a status with nothing in it', () => {
    const atProvider = { id: null, demand: { ...demand, busy: null }, clusters: [{ name: 1 }] };
    expect(statusOf(answerTo({ pool: { atProvider } }))).toEqual({ deletionPolicy: 'Delete' });
    expect(statusOf(call(SPEC, { input: { statusPath: 'status.fleet' } }))).toBeUndefined();
  });

  test('the deletion policy shows only once every resource has it', () => {
    const policyOf = (spec, orphans) => {
      const observed = observedFleet(Object.fromEntries(orphans.map((key) => [key, { deletionPolicy: 'Orphan' }])));
      return statusOf(call({ ...SPEC, ...spec }, { observed }))?.deletionPolicy;
    };
    const orphan = { deletionPolicy: 'Orphan' };
    expect([policyOf(orphan, []), policyOf(orphan, KEYS.slice(0, -1)), policyOf(orphan, KEYS)]).toEqual([
      'Delete',
      undefined,
      'Orphan',
    ]);
    const adopt = { pool: { management: 'Adopt' } };
    expect([policyOf(adopt, []), policyOf(adopt, ['pool'])]).toEqual([undefined, 'Delete']);
  });
});

describe('Degraded', () => {
  const degradedBy = (changes) => answerTo(changes).conditions[0];
  const poolSays = (message) => ({ Degraded: { status: 'True', reason: 'ClusterFailing', message } });

  test('is returned as False for a new or healthy fleet, so that it clears', () => {
    const clear = [{ type: 'Degraded', status: 'False', reason: 'AsExpected', target: 'CompositeAndClaim' }];
    expect(call(SPEC).conditions).toEqual(clear);
    expect(answerTo({ pool: { Degraded: { status: 'False', message: 'fine' } } }).conditions).toEqual(clear);
  });

  test("starts with the pool's own, and then says which resource fails how", () => {
    const changes = { pool: poolSays('b is down'), 'extra-token-vms': failing('no Secret'), 'token-a': failing('no') };
    expect(degradedBy(changes)).toEqual({
      type: 'Degraded',
      status: 'True',
      reason: 'ClusterFailing',
      message: 'b is down; cluster "a": no; token "vms": no Secret',
      target: 'CompositeAndClaim',
    });
  });

  test('says a shared failure once', () => {
    expect(degradedBy(Object.fromEntries(KEYS.map((key) => [key, failing('bad token')])))).toMatchObject({
      reason: 'ReconcileError',
      message: 'pool, cluster "a", cluster "b", token "vms": bad token',
    });
  });

  test("does not repeat what the pool's message says", () => {
    const changes = { pool: poolSays('b: no such cluster'), 'agents-b': failing('connect failed: no such cluster') };
    expect(degradedBy(changes).message).toBe('b: no such cluster');
  });

  test('falls back on the reason of a condition with no message', () => {
    const changes = { 'agents-a': { Synced: { status: 'False', reason: 'ReconcilePaused' } } };
    expect(degradedBy(changes)).toMatchObject({ reason: 'ReconcilePaused', message: 'cluster "a": ReconcilePaused' });
  });

  test('stays short and reads the same, however the clusters are ordered', () => {
    const clusters = numberedClusters(100);
    const changes = Object.fromEntries(clusters.map(({ name }) => [`agents-${name}`, failing(name.repeat(1_000))]));
    const observed = observedFleet({ ...changes, pool: poolSays('x'.repeat(10_000)) }, [
      'pool',
      ...Object.keys(changes),
    ]);
    const { message } = call({ clusters }, { observed }).conditions[0];
    expect(message.length).toBeLessThan(4_000);
    expect(message).toMatch(/; and 97 more$/);
    expect(call({ clusters: clusters.toReversed() }, { observed }).conditions[0].message).toBe(message);
  });

  test('has a type of its own for each prefix, also in a refusal', () => {
    const typeOf = (resourcePrefix, more) => call({}, { input: { resourcePrefix, ...more } }).conditions[0].type;
    expect(['eu-west', 'a-1', 'a1'].map((prefix) => typeOf(prefix))).toEqual([
      'EuWestDegraded',
      'A-1Degraded',
      'A1Degraded',
    ]);
    expect(typeOf('blue', { typo: true })).toBe('BlueDegraded');
  });
});

describe('in a pipeline', () => {
  const connectionDetails = { password: new Uint8Array([0, 255]) };
  const context = { 'example.com/environment': { region: 'eu', nothing: null } };
  const bucket = {
    resource: { kind: 'Bucket', spec: { empty: {}, nothing: null } },
    ready: 'False',
    connectionDetails,
  };

  test("earlier steps' resources, composite and context pass through", () => {
    const status = { url: 'x', fleets: { other: 1, ours: { note: 'kept' } } };
    const composite = { resource: { kind: 'X', status }, ready: 'False', connectionDetails };
    const input = { statusPath: 'status.fleets.ours' };
    const answer = answerTo({}, { desired: { composite, resources: { bucket } }, context, input });
    status.fleets.ours.deletionPolicy = 'Delete';
    expect(answer.desired.composite).toEqual(composite);
    expect(answer.desired.resources.bucket).toEqual(bucket);
    expect(answer.context).toEqual(context);
  });

  test('two fleets need distinct prefixes', () => {
    const { desired } = call({});
    expect(call({}, { desired }).results[0].message).toMatch(/already composes "pool".*resourcePrefix/);
    expect(Object.keys(compose({}, { desired, input: { resourcePrefix: 'blue' } }))).toHaveLength(6);
  });

  test('an answer that Crossplane could not receive becomes a refusal that it can', () => {
    const { results, conditions, desired } = call({}, { context: { large: 'x'.repeat(4 * 1024 * 1024) } });
    expect(results).toMatchObject([{ severity: 'Fatal', message: expect.stringContaining('4 MiB') }]);
    expect(conditions).toMatchObject([{ type: 'Degraded', status: 'True', reason: 'ResponseTooLarge' }]);
    expect(desired).toEqual({});
  });

  test('a request with no composite is fatal', () => {
    expect(call({}, { owner: {} }).results).toMatchObject([{ severity: 'Fatal', reason: 'InvalidRequest' }]);
  });
});
