import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { agentDeploymentApi } from '../../../apis/agent-deployment';
import { agentPoolApi } from '../../../apis/agent-pool';
import { agentTokenApi } from '../../../apis/agent-token';
import { EXPECTED_SHARES, EXTERNAL_NAME, REVOKE, ROTATE, TAKE_OVER } from '../../../apis/names';
import { isObject } from '../../../apis/pod-template';
import { call, clustersNamed, compose, OWNERS, parameters } from './support';

const token = (name, more) => ({ name, writeConnectionSecretToRef: { name: `${name}-secret` }, ...more });
const each = (resources, read) => Object.fromEntries(Object.entries(resources).map(([key, one]) => [key, read(one)]));

test('an empty spec is a pool, a token and one agent, wired together in the first pass', () => {
  const resources = compose({});
  const named = (key) => ({ name: resources[key].metadata.name });
  const agentPoolIdRef = { ...named('pool'), policy: { resolve: 'Always' } };
  const manifest = (kind, metadata, forProvider) => ({
    apiVersion: 'tfagents.crossplane.io/v1alpha1',
    kind,
    metadata,
    spec: {
      providerConfigRef: { name: 'default' },
      managementPolicies: ['*'],
      forProvider: { fleetId: 'platform/prod', ...forProvider },
    },
  });
  expect(resources).toEqual({
    pool: manifest(
      'AgentPool',
      { ...named('pool'), annotations: { [EXPECTED_SHARES]: '1' } },
      { name: 'prod', autoscaling: { minReplicas: 1, maxReplicas: 1 } },
    ),
    'token-default': manifest('AgentToken', named('token-default'), { agentPoolIdRef, description: 'platform/prod' }),
    'agents-default': manifest('AgentDeployment', named('agents-default'), {
      agentPoolIdRef,
      agentTokenRef: named('token-default'),
      mode: 'Deployment',
      evictionProtection: 'Busy',
      autoscaling: { weight: 1, minReplicas: 1 },
    }),
  });
});

test("a cluster's fields reach its token and deployment", () => {
  const share = { weight: 2, priority: 1, minReplicas: 1, maxReplicas: 5 };
  const clusters = [{ name: 'a' }, { name: 'b', drain: true, ...share }];
  const spec = { replicas: 3, mode: 'Job', evictionProtection: 'None', tokenRotation: { interval: '1h' }, clusters };
  const result = parameters(spec);
  expect(result['token-b']).toMatchObject({
    cluster: 'b',
    description: 'platform/prod in b',
    rotation: { interval: '1h' },
  });
  expect(result['agents-b']).toMatchObject({ cluster: 'b', mode: 'Job', evictionProtection: 'None', drain: true });
  expect([result['agents-a'].autoscaling, result['agents-b'].autoscaling]).toEqual([{ weight: 1 }, share]);
  expect(compose(spec).pool.metadata.annotations[EXPECTED_SHARES]).toBe('2');
});

describe('identity', () => {
  test.each([
    ['a claim', OWNERS.claim, {}, 'platform/prod', 'prod'],
    ['a namespaced composite', { name: 'my.team', namespace: 'web' }, {}, 'web/my.team', 'my-team'],
    ['a composite with no claim', OWNERS.unclaimed, {}, 'prod', 'prod'],
    [
      "a namespaced composite with a claim's labels",
      { ...OWNERS.claim, name: 'x', namespace: 'web' },
      {},
      'web/x',
      'x',
    ],
    ['a fleet with its own ID', OWNERS.claim, { fleetId: 'global' }, 'global', 'prod'],
  ])('%s gives the fleetId and the pool name, and a prefix extends both', (_, owner, spec, fleetId, name) => {
    expect(parameters(spec, { owner }).pool).toMatchObject({ fleetId, name });
    const prefixed = parameters(spec, { owner, input: { resourcePrefix: 'blue' } });
    expect(prefixed['blue-pool'].name).toBe(`${name}-blue`);
    expect(each(prefixed, (one) => one.fleetId)).toEqual({
      'blue-pool': `${fleetId}/blue`,
      'blue-token-default': `${fleetId}/blue`,
      'blue-agents-default': `${fleetId}/blue`,
    });
  });

  test('a namespaced composite composes the namespaced kinds', () => {
    const { pool } = compose({}, { owner: OWNERS.namespaced });
    expect(pool.apiVersion).toBe('tfagents.m.crossplane.io/v1alpha1');
    expect(pool.spec.providerConfigRef).toEqual({ kind: 'ClusterProviderConfig', name: 'default' });
    const providerConfigRef = { kind: 'ProviderConfig', name: 'own' };
    const resources = compose({ providerConfigRef }, { owner: OWNERS.namespaced });
    for (const { spec } of Object.values(resources)) expect(spec.providerConfigRef).toEqual(providerConfigRef);
  });

  test('names fit, and differ by key and between two lives of a composite', () => {
    const name = `${'n'.repeat(49)}.${'n'.repeat(13)}`;
    const names = ['u1', 'u2'].flatMap((uid) =>
      Object.values(each(compose({}, { owner: { name, uid } }), (one) => one.metadata.name)),
    );
    expect(new Set(names).size).toBe(6);
    for (const one of names) expect(one).toMatch(/^n{49}-[0-9a-f]{12}$/);
  });

  test('a resource that exists keeps its name, and references follow it', () => {
    const observed = { pool: { metadata: { name: 'old-pool' } }, 'token-default': { metadata: { name: 'old-token' } } };
    const resources = compose({}, { observed });
    expect(resources.pool.metadata.name).toBe('old-pool');
    expect(resources['agents-default'].spec.forProvider).toMatchObject({
      agentPoolIdRef: { name: 'old-pool' },
      agentTokenRef: { name: 'old-token' },
    });
  });
});

describe('the pool', () => {
  const allButDelete = ['Observe', 'Create', 'Update', 'LateInitialize'];

  test.each([
    [{}, ['*'], { name: 'prod' }, undefined],
    [{ management: 'Adopt' }, allButDelete, { name: 'prod', adoptExisting: true }, undefined],
    [{ management: 'Join', name: 'theirs' }, ['Observe'], { name: 'theirs', adoptExisting: true }, undefined],
    [{ id: 'apool-1' }, ['Observe', 'Update', 'LateInitialize'], { adoptExisting: true }, 'apool-1'],
    [{ id: 'apool-1', management: 'Join' }, ['Observe'], { adoptExisting: true }, 'apool-1'],
  ])('%j is managed with %j', (pool, policies, identity, externalName) => {
    const { metadata, spec } = compose({ pool }).pool;
    const { name, adoptExisting } = spec.forProvider;
    expect(spec.managementPolicies).toEqual(policies);
    expect({ name, adoptExisting }).toEqual(identity);
    expect(metadata.annotations[EXTERNAL_NAME]).toBe(externalName);
  });

  test('scope fields pass on, an empty list included', () => {
    const pool = { organizationScoped: false, allowedWorkspaces: [{ name: 'core' }], allowedProjects: [] };
    expect(parameters({ pool }).pool).toMatchObject(pool);
  });

  test.each(['claim', 'namespaced'])('Orphan takes Delete from every resource (%s)', (kind) => {
    const resources = compose({ deletionPolicy: 'Orphan', tokens: [token('vms')] }, { owner: OWNERS[kind] });
    expect(Object.values(each(resources, ({ spec }) => spec.managementPolicies))).toEqual(Array(4).fill(allButDelete));
  });

  test('autoscaling passes on as written, and a fixed total has equal bounds', () => {
    const autoscaling = { schedules: [{ start: '08:00', end: '18:00', timeZone: 'Europe/Berlin', minReplicas: 9 }] };
    expect(parameters({ autoscaling }).pool.autoscaling).toEqual(autoscaling);
    expect(parameters({ replicas: 0 }).pool.autoscaling).toEqual({ minReplicas: 0, maxReplicas: 0 });
  });

  test('with no total, each cluster that is not draining runs its minimum or one agent', () => {
    const result = parameters({
      clusters: [
        { name: 'a' },
        { name: 'b', minReplicas: 3 },
        { name: 'c', maxReplicas: 0 },
        { name: 'd', drain: true },
      ],
    });
    expect(result.pool.autoscaling).toEqual({ minReplicas: 4, maxReplicas: 4 });
    expect(['a', 'b', 'c'].map((name) => result[`agents-${name}`].autoscaling.minReplicas)).toEqual([1, 3, 0]);
  });
});

describe('tokens', () => {
  test("only an extra token writes a Secret, into the fleet's namespace", () => {
    const rotation = { interval: '2160h', overlap: '168h' };
    const resources = compose({ tokens: [token('vms', { rotation })], tokenRotation: { interval: '1h' } });
    expect(resources['token-default'].spec.writeConnectionSecretToRef).toBeUndefined();
    expect(resources['extra-token-vms'].spec).toMatchObject({
      forProvider: { description: 'platform/prod token vms', rotation },
      writeConnectionSecretToRef: { name: 'vms-secret', namespace: 'platform' },
    });
    const secretOf = (writeConnectionSecretToRef, owner) =>
      compose({ tokens: [{ name: 'a', writeConnectionSecretToRef }] }, { owner })['extra-token-a'].spec
        .writeConnectionSecretToRef;
    expect(secretOf({ name: 's', namespace: 'platform' }, OWNERS.namespaced)).toEqual({ name: 's' });
    expect(secretOf({ name: 's', namespace: 'any' }, OWNERS.unclaimed)).toEqual({ name: 's', namespace: 'any' });
  });

  test('a long description is cut in its fleetId, so that it still names the cluster', () => {
    const { description } = parameters({ fleetId: '🌍'.repeat(200), clusters: clustersNamed('eastus') })[
      'token-eastus'
    ];
    expect(description).toBe(`${'🌍'.repeat(84)}… in eastus`);
  });

  test('naming a cluster "default" leaves the immutable description of the default token alone', () => {
    const result = parameters({ clusters: clustersNamed('default') }, { observed: compose({}) });
    expect(result['token-default']).toMatchObject({ cluster: 'default', description: 'platform/prod' });
  });

  test('each annotation reaches the resources that act on it', () => {
    const [revoke, rotate, takeOver] = [{ [REVOKE]: 'at-1' }, { [ROTATE]: 'now' }, { [TAKE_OVER]: 'plane' }];
    const tokens = [token('fixed'), token('rotating', { rotation: {} }), token('emptied', { rotation: null })];
    const resources = compose({ tokens }, { annotations: { ...revoke, ...rotate, ...takeOver, other: 'x' } });
    expect(each(resources, ({ metadata }) => metadata.annotations)).toEqual({
      pool: { ...takeOver, [EXPECTED_SHARES]: '1' },
      'agents-default': takeOver,
      'token-default': { ...takeOver, ...revoke, ...rotate },
      'extra-token-fixed': { ...takeOver, ...revoke },
      'extra-token-rotating': { ...takeOver, ...revoke, ...rotate },
      'extra-token-emptied': { ...takeOver, ...revoke, ...rotate },
    });
  });
});

test('a template loses its empty objects, but not those within lists', () => {
  const volumes = [{ name: 'cache', emptyDir: {} }];
  const podTemplate = { metadata: { labels: {} }, spec: { nodeSelector: {}, volumes } };
  expect(parameters({ podTemplate })['agents-default'].podTemplate).toEqual({ spec: { volumes } });
});

describe('for any spec', () => {
  const some = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys });
  const block = (fields) => fc.option(some(fields));
  const count = fc.constantFrom(0, 1, 2, 9_999);
  const name = fc.constantFrom('a', 'b', 'default', 'n'.repeat(63));
  const podTemplate = block({ metadata: block({ labels: block({ a: name }) }), spec: block({ affinity: block({}) }) });
  const byName = (fields, required = []) =>
    fc.uniqueArray(some({ name, ...fields }, ['name', ...required]), { maxLength: 3, selector: (item) => item.name });
  const specs = some({
    fleetId: fc.constantFrom('id', 'i'.repeat(500)),
    pool: block({ name, management: fc.constantFrom('Create', 'Adopt', 'Join') }),
    replicas: count,
    autoscaling: block({ maxReplicas: count }),
    podTemplate,
    tokenRotation: block({ interval: fc.constant('1h') }),
    deletionPolicy: fc.constantFrom('Delete', 'Orphan'),
    clusters: byName({ minReplicas: count, maxReplicas: count, drain: fc.boolean(), podTemplate }),
    tokens: byName({ writeConnectionSecretToRef: fc.record({ name }), rotation: block({}) }, [
      'writeConnectionSecretToRef',
    ]),
  });
  const APIS = { AgentPool: agentPoolApi, AgentToken: agentTokenApi, AgentDeployment: agentDeploymentApi };
  const hasHole = (value) =>
    value === null || (isObject(value) && (Object.keys(value).length === 0 || Object.values(value).some(hasHole)));

  test('the answer is a refusal, or resources that fit their schemas and hold no null or empty object', () => {
    const outcomes = { accepted: 0, InvalidSpec: 0 };
    const property = fc.property(specs, specs, fc.boolean(), (spec, defaults, namespaced) => {
      const owner = namespaced ? OWNERS.namespaced : OWNERS.claim;
      const { results, desired } = call(spec, { owner, input: { defaults } });
      outcomes[results?.[0].reason ?? 'accepted']++;
      for (const { resource } of Object.values(desired.resources ?? {})) {
        APIS[resource.kind].spec[namespaced ? 'namespaced' : 'cluster'].parse(resource.spec);
        expect(hasHole(resource)).toBe(false);
      }
    });
    fc.assert(property, { seed: 7, numRuns: 600 });
    expect(Object.keys(outcomes)).toEqual(['accepted', 'InvalidSpec']);
    expect(Math.min(...Object.values(outcomes))).toBeGreaterThan(50);
  });
});

test('whatever is observed, missing or misshapen, the same resources stay desired', () => {
  const spec = { clusters: clustersNamed('a', 'b'), tokens: [token('vms')] };
  const expected = compose(spec);
  const junk = fc.jsonValue({ maxDepth: 2 });
  const status = fc.record({ conditions: fc.oneof(junk, fc.array(junk)), atProvider: junk, deletionPolicy: junk });
  const resource = fc.record({ metadata: junk, spec: junk, status: fc.oneof(junk, status) }, { requiredKeys: [] });
  const property = fc.property(fc.dictionary(fc.constantFrom(...Object.keys(expected)), resource), (observed) => {
    expect(compose(spec, { observed })).toEqual(expected);
  });
  fc.assert(property, { seed: 7, numRuns: 200 });
});
