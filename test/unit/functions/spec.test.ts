import { describe, expect, test } from 'vitest';
import { call, clustersNamed, compose, numberedClusters, OWNERS, parameters, refusalOf } from './support';

const agent = (container) => ({ spec: { containers: [{ name: 'tfc-agent', ...container }] } });
const annotated = (key, size) => ({ metadata: { annotations: { [key]: 'x'.repeat(size) } } });
const nested = (depth) => (depth === 0 ? {} : { spec: nested(depth - 1) });
const secret = (name, ref) => ({ name, writeConnectionSecretToRef: { name: 'secret', ...ref } });

describe('layers', () => {
  test('the fleet overrules defaults and overrides overrule the fleet, field by field', () => {
    const input = {
      defaults: { mode: 'Job', autoscaling: { minReplicas: 1, spareReplicas: 3, maxReplicas: 5 } },
      overrides: { autoscaling: { maxReplicas: 20 } },
    };
    const result = parameters({ autoscaling: { minReplicas: 2, maxReplicas: 99 } }, { input });
    expect(result.pool.autoscaling).toEqual({ minReplicas: 2, spareReplicas: 3, maxReplicas: 20 });
    expect(result['agents-default'].mode).toBe('Job');
  });

  test('the later layer settles replicas against autoscaling, and a name against an ID', () => {
    const fixed = { replicas: 3, pool: { id: 'apool-1' } };
    const scaled = { autoscaling: { maxReplicas: 7 }, pool: { name: 'named' } };
    expect(compose(fixed, { input: { defaults: scaled } })).toEqual(compose(fixed));
    expect(compose(fixed, { input: { overrides: scaled } })).toEqual(compose(scaled));
  });

  test('a list replaces the one below it, except that no clusters leave the default ones', () => {
    const input = { defaults: { clusters: clustersNamed('a', 'b') } };
    expect(Object.keys(compose({ clusters: clustersNamed('c') }, { input }))).toEqual(['pool', 'token-c', 'agents-c']);
    expect(compose({ clusters: [] }, { input })).toEqual(compose({}, { input }));
    expect(compose({ clusters: [] })).toEqual(compose({}));
  });

  test("templates merge by name, and a cluster's template is no way around an override", () => {
    const input = {
      defaults: { podTemplate: agent({ env: [{ name: 'A', value: 'default' }], workingDir: '/default' }) },
      overrides: { podTemplate: agent({ image: 'approved' }) },
    };
    const clusters = [{ name: 'a' }, { name: 'b', podTemplate: agent({ image: 'own', workingDir: '/b' }) }];
    const result = parameters({ podTemplate: agent({ env: [{ name: 'B', value: 'fleet' }] }), clusters }, { input });
    const env = [
      { name: 'A', value: 'default' },
      { name: 'B', value: 'fleet' },
    ];
    expect(result['agents-a'].podTemplate).toEqual(agent({ image: 'approved', workingDir: '/default', env }));
    expect(result['agents-b'].podTemplate).toEqual(agent({ image: 'approved', workingDir: '/b', env }));
  });

  test('null means unset, at any depth', () => {
    const input = { defaults: { pool: { name: 'kept' } }, overrides: null };
    const spec = { pool: null, podTemplate: { metadata: null }, clusters: [{ name: 'a', podTemplate: null }] };
    expect(compose(spec, { input })).toEqual(compose({ pool: { name: 'kept' }, clusters: clustersNamed('a') }));
  });

  test('autoscaling that was edited to {} still autoscales', () => {
    const { pool } = parameters({ autoscaling: null }, { input: { defaults: { replicas: 3 } } });
    expect(pool.autoscaling).toEqual({ minReplicas: 0 });
  });
});

describe('where the spec comes from', () => {
  const fleet = { replicas: 4 };

  test("Crossplane's own fields are ignored", () => {
    const own = { claimRef: { name: 'prod' }, resourceRefs: [{}], compositionUpdatePolicy: 'Manual', crossplane: {} };
    expect(compose({ ...own, ...fleet })).toEqual(compose(fleet));
  });

  test('specPath names a field, whose absence is an empty spec', () => {
    const input = { specPath: 'spec.parameters.agents' };
    expect(compose({ size: 'large', parameters: { agents: fleet } }, { input })).toEqual(compose(fleet));
    expect(compose({ size: 'large' }, { input })).toEqual(compose({}));
    expect(refusalOf({ parameters: { agents: 3 } }, { input })).toBe('spec.parameters.agents: must be an object');
  });

  test('contextKey names an entry of the context, whose absence is refused', () => {
    const input = { contextKey: 'example.com/fleet' };
    expect(compose({ replicas: 1 }, { input, context: { 'example.com/fleet': fleet } })).toEqual(compose(fleet));
    for (const context of [undefined, { other: {} }]) {
      expect(refusalOf({}, { input, context })).toBe('no earlier step put "example.com/fleet" in the context');
    }
  });
});

describe('a refusal names its cause', () => {
  test.each([
    ['a typo', { replica: 1 }, /^spec: .*"replica"/],
    ['a wrong type', { clusters: [{ name: 'a', weight: 'two' }] }, /^spec\.clusters\[0\]\.weight: /],
    ['replicas with autoscaling', { replicas: 1, autoscaling: {} }, /not both/],
    ['a cluster listed twice', { clusters: clustersNamed('a', 'a') }, /names must be unique/],
    ['too many clusters', { clusters: numberedClusters(101) }, /^spec\.clusters: .*100/],
    ['floors above the total', { replicas: 1, clusters: [{ name: 'a', minReplicas: 2 }] }, /add up to more/],
    ['default floors above the limit', { clusters: [{ name: 'a', minReplicas: 10_000 }, { name: 'b' }] }, /10000/],
    ['scope fields with Join', { pool: { management: 'Join', allowedProjects: [] } }, /^pool\.allowedProjects: Join/],
    ['Create with an ID', { pool: { id: 'apool-1', management: 'Create' } }, /must be Adopt or Join/],
    ["a config's kind on a claim", { providerConfigRef: { kind: 'ProviderConfig' } }, /only a namespaced fleet/],
    ["another namespace's Secret", { tokens: [secret('vms', { namespace: 'other' })] }, /own, "platform"/],
    ['two tokens in one Secret', { tokens: [secret('a'), secret('b', { namespace: 'platform' })] }, /both write/],
    ['a deep template', { podTemplate: nested(30) }, /^spec\.podTemplate: is nested deeper than 24/],
    ['a bottomless template', { podTemplate: nested(70) }, /nested deeper than 64/],
    ['a misshapen template', { podTemplate: { spec: { containers: {} } } }, /podTemplate\.spec\.containers: /],
    [
      'templates that are too large only once merged',
      { podTemplate: annotated('a', 40_000), clusters: [{ name: 'a', podTemplate: annotated('b', 40_000) }] },
      /^podTemplate merged with clusters\[0\]\.podTemplate: is larger than 64 KiB/,
    ],
    [
      'templates that are too large in all',
      { podTemplate: annotated('a', 40_000), clusters: numberedClusters(30) },
      /more than 1024 KiB together/,
    ],
  ])('%s', (_, spec, message) => {
    expect(refusalOf(spec)).toMatch(message);
    expect(call(spec).desired.resources).toBeUndefined();
  });

  test.each([
    [{ specpath: 'spec.x' }, /^input: .*"specpath"/],
    [{ specPath: 'spec.x', contextKey: 'x' }, /not both/],
    [{ resourcePrefix: 'Blue' }, /^input\.resourcePrefix: /],
    [{ statusPath: 'spec.status' }, /^input\.statusPath: /],
    [{ overrides: { podTemplate: 'x' } }, /^spec\.podTemplate: /],
  ])('the input %j', (input, message) => {
    expect(refusalOf({}, { input })).toMatch(message);
  });

  test('a fleetId that only its prefix makes too long', () => {
    expect(refusalOf({ fleetId: 'x'.repeat(512) }, { input: { resourcePrefix: 'blue' } })).toMatch(/fleetId: .*512/);
  });

  test('a fleetId other than the one that the resources have', () => {
    const observed = { pool: { spec: { forProvider: { fleetId: 'platform/prod' } } } };
    expect(refusalOf({ fleetId: 'new' }, { observed })).toBe(
      'fleetId: cannot be changed from "platform/prod" to "new"',
    );
  });

  test('a Secret with no namespace to go to', () => {
    expect(refusalOf({ tokens: [secret('vms')] }, { owner: OWNERS.unclaimed })).toMatch(/namespace is required/);
  });

  test("without quoting a template's values, and at a bounded length", () => {
    const podTemplate = agent({ env: [{ value: 'hunter2' }] });
    expect(refusalOf({ podTemplate })).not.toContain('hunter2');
    expect(refusalOf({ ['k'.repeat(10_000)]: 1 })).toHaveLength(2_000);
  });
});
