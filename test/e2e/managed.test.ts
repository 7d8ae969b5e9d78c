import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { describe, expect, vi } from 'vitest';
import { stringify } from 'yaml';
import { KubeClient } from '../../src/provider/kube/client';
import { Informer } from '../../src/provider/kube/informer';
import { disruptionBudgets, secrets, secretText } from '../../src/provider/kube/objects';
import { resourceType } from '../../src/sandbox/clusters/kinds';
import { expectAgents, expectCondition, expectEvent, expectNothingLeft } from '../support/expectations';
import { consistently, eventually, namespacedFleets, useSandbox } from '../support/harness';
import { kubectl } from '../support/kubectl';

const test = useSandbox();
const EXTERNAL_NAME = 'crossplane.io/external-name';

/** A pool, a token that selects it by label, and a deployment that refers to both. */
async function trio(s, scope = 'cluster') {
  const writeConnectionSecretToRef = { name: 'details', ...(scope === 'cluster' && { namespace: s.namespace }) };
  const labels = { scenario: s.namespace };
  const pool = await s.managed('AgentPool', 'pool', { forProvider: { name: 'bare' } }, { scope, labels });
  const forToken = { agentPoolIdSelector: { matchLabels: labels } };
  const token = await s.managed(
    'AgentToken',
    'token',
    { forProvider: forToken, writeConnectionSecretToRef },
    { scope },
  );
  const forProvider = {
    cluster: 'b',
    agentPoolIdRef: { name: pool.name },
    agentTokenRef: { name: token.name },
    replicas: 2,
  };
  const deployment = await s.managed('AgentDeployment', 'agents', { forProvider }, { scope });
  await Promise.all([pool.ready(), token.ready(), deployment.ready()]);
  await expectAgents(s, { a: 0, b: 2 });
  return { pool, token, deployment };
}

describe.concurrent('managed resources', () => {
  for (const scope of ['cluster', 'namespaced']) {
    test(`work without the function, and go in order whatever order they are deleted in (${scope})`, async ({
      scenario,
      sandbox,
    }) => {
      const s = await scenario();
      const { pool, token, deployment } = await trio(s, scope);
      const [{ id: poolId }, [made]] = [s.hcp.pool('bare'), s.hcp.tokens()];
      const objects = await Promise.all([pool.get(), token.get(), deployment.get()]);
      expect(objects.map(({ metadata }) => metadata.annotations[EXTERNAL_NAME])).toEqual([
        poolId,
        made.id,
        expect.stringMatching(/agents-[0-9a-f]{8}-[0-9a-f]{6}$/),
      ]);
      for (const { metadata, status } of objects) {
        expect(metadata.finalizers).toEqual(['finalizer.managedresource.crossplane.io']);
        expect(status.observedGeneration).toBe(metadata.generation);
        expect(status.conditions).toContainEqual(
          expect.objectContaining({ type: 'Synced', reason: 'ReconcileSuccess' }),
        );
      }
      expect(objects[1].spec.forProvider).toMatchObject({ agentPoolId: poolId, agentPoolIdRef: { name: pool.name } });
      await expectEvent(pool, 'CreatedExternalResource');

      const details = await s.secret('details').get();
      expect(details).toMatchObject({
        type: 'connection.crossplane.io/v1alpha1',
        metadata: { ownerReferences: [{ name: token.name }] },
      });
      expect(['token', 'address', 'agentPoolId'].map((key) => secretText(details, key))).toEqual([
        made.secret,
        s.hcp.address,
        poolId,
      ]);

      const { stdout } = await kubectl(sandbox, ['get', 'managed', '-n', s.namespace]);
      for (const id of [poolId, made.id, deployment.name]) expect(stdout).toContain(id);
      const usages = await s.plane.client.list(resourceType(pool.type.apiVersion, 'ProviderConfigUsage'), {
        labelSelector: `crossplane.io/provider-config=${s.namespace}`,
      });
      expect(usages.items.map(({ resourceRef }) => resourceRef.kind).sort()).toEqual([
        'AgentDeployment',
        'AgentPool',
        'AgentToken',
      ]);
      const config = scope === 'cluster' ? s.config : await s.namespacedConfig();
      await eventually(async () => expect((await config.get()).status.users).toBe(3));

      await Promise.all([config.delete(), pool.delete(), token.delete()]);
      await expectCondition(config, 'Terminating', 'True', /AgentDeployment/);
      await expectCondition(pool, 'Ready', 'False', /waiting for AgentDeployment/);
      await expectCondition(token, 'Ready', 'False', /agents in cluster "b" have it/);
      expect(s.agentCounts()).toEqual({ a: 0, b: 2 });
      await deployment.delete();
      await config.gone();
      await expectNothingLeft(s);
      expect(s.hcp.pools()).toEqual([]);
    });
  }

  test('do nothing while paused, deletion included', async ({ scenario }) => {
    const s = await scenario();
    const pool = await s.managed('AgentPool', 'pool', { forProvider: { name: 'one' } });
    await pool.ready();
    await pool.patch({
      metadata: { annotations: { 'crossplane.io/paused': 'true' } },
      spec: { forProvider: { name: 'two' } },
    });
    expect(await pool.reaches('Synced', 'False')).toMatchObject({ reason: 'ReconcilePaused' });
    await pool.delete();
    await s.monitor.quietFor(1_500);
    expect(s.hcp.pool('one')).toBeDefined();
    await pool.annotate({ 'crossplane.io/paused': null });
    await pool.gone();
    expect(s.hcp.pools()).toEqual([]);
  });

  test('import by external name, and change only what their policies allow', async ({ scenario }) => {
    const s = await scenario();
    const existing = s.hcp.addPool('theirs');
    const annotations = { [EXTERNAL_NAME]: existing.id };
    const pool = await s.managed(
      'AgentPool',
      'pool',
      { managementPolicies: ['Observe'], forProvider: { name: 'ours' } },
      { annotations },
    );
    expect((await pool.ready()).status).toMatchObject({
      atProvider: { id: existing.id, name: 'theirs' },
      deletionPolicy: 'Orphan',
    });
    await pool.patch({ spec: { managementPolicies: ['Create'] } });
    await expectCondition(pool, 'Synced', 'False', /managementPolicies \["Create"\] is not supported/);
    expect(s.hcp.writes()).toEqual([]);

    await pool.patch({ spec: { managementPolicies: ['*'], deletionPolicy: 'Orphan' } });
    await eventually(() => existing.name === 'ours');
    await pool.delete();
    await pool.gone();
    expect(s.hcp.pools()).toEqual([existing]);
  });

  test('never replace a pool whose import names nothing', async ({ scenario }) => {
    const s = await scenario();
    const pool = await s.managed(
      'AgentPool',
      'pool',
      { forProvider: {} },
      { annotations: { [EXTERNAL_NAME]: 'apool-missing' } },
    );
    await expectCondition(pool, 'Synced', 'False', /"apool-missing" does not exist/);
    expect(s.hcp.writes()).toEqual([]);
  });

  test('look again on request, and make a pool anew once it is proven gone', async ({ scenario }) => {
    const s = await scenario();
    const pool = await s.managed('AgentPool', 'pool', { forProvider: { name: 'one' } });
    await pool.ready();
    const first = s.hcp.pool('one');
    s.hcp.injectFault({ method: 'GET', path: first.id, effect: 404, times: 1 });
    await pool.annotate({ 'crossplane.io/reconcile-requested-at': '1' });
    await eventually(async () => expect((await pool.get()).status.lastHandledReconcileAt).toBe('1'));
    expect(s.hcp.writes()).toHaveLength(1);

    await pool.annotate({ 'crossplane.io/poll-interval': '1s' });
    s.hcp.deletePool('one');
    await eventually(async () => expect((await pool.get()).status.atProvider.id).not.toBe(first.id));
    expect(s.hcp.pools()).toHaveLength(1);
  });

  test('name a missing config or reference, and wait for it', async ({ scenario }) => {
    const s = await scenario();
    const token = await s.managed('AgentToken', 'token', {
      forProvider: { agentPoolIdRef: { name: `${s.namespace}-pool` } },
      writeConnectionSecretToRef: { name: 'details', namespace: s.namespace },
    });
    await expectCondition(token, 'Synced', 'False', /AgentPool ".*-pool" does not exist/);
    const pool = await s.managed('AgentPool', 'pool', { forProvider: {}, providerConfigRef: { name: 'typo' } });
    await expectCondition(pool, 'Synced', 'False', /connect failed: ProviderConfig "typo" does not exist/);
    await expectEvent(pool, 'CannotConnectToProvider');
    await pool.patch({ spec: { providerConfigRef: { name: s.namespace } } });
    await token.ready();
  });

  test("refuse to write connection details into someone else's Secret", async ({ scenario }) => {
    const s = await scenario();
    const theirs = await s.secret('details').apply({ stringData: { token: 'theirs' } });
    const token = await s.managed('AgentToken', 'token', {
      forProvider: { agentPoolId: s.hcp.addPool('shared').id },
      writeConnectionSecretToRef: { name: 'details', namespace: s.namespace },
    });
    await expectCondition(token, 'Synced', 'False', /belongs to something else/);
    expect((await s.secret('details').get()).data).toEqual(theirs.data);
    await token.delete();
    await expectNothingLeft(s);
  });

  const refusals = [
    ['a typo', 'fleet', { replica: 2 }, /unknown field "spec.replica"/],
    [
      'a minimum above a maximum',
      'fleet',
      { autoscaling: { minReplicas: 3, maxReplicas: 2 } },
      /cannot exceed maxReplicas/,
    ],
    ['replicas beside autoscaling', 'fleet', { replicas: 1, autoscaling: {} }, /not both/],
    ['floors above the total', 'fleet', { replicas: 1, clusters: [{ name: 'a', minReplicas: 2 }] }, /add up to more/],
    ['a cluster named twice', 'fleet', { clusters: [{ name: 'a' }, { name: 'a' }] }, /Duplicate/],
    [
      'too many clusters',
      'fleet',
      { clusters: Array.from({ length: 101 }, (_, n) => ({ name: `c${n}` })) },
      /at most 100/,
    ],
    ['a duration in days', 'fleet', { tokenRotation: { interval: '30d' } }, /tokenRotation.interval/],
    ['a pool name with a dot', 'AgentPool', { forProvider: { name: 'a.b' } }, /forProvider.name/],
    ['a token with no pool', 'AgentToken', { forProvider: {} }, /set agentPoolId/],
    [
      'a reference to another namespace',
      'AgentToken',
      { forProvider: { agentPoolIdRef: { name: 'p', namespace: 'x' } } },
      /unknown field/,
    ],
    ['plain HTTP off loopback', 'ProviderConfig', { address: 'http://127.0.0.1.example.invalid' }, /spec.address/],
    [
      'a cluster with no credentials',
      'ProviderConfig',
      { address: 'http://127.0.0.1:1', clusters: [{ name: 'a' }] },
      /needs credentials/,
    ],
  ];
  test.for(refusals)('are refused by kubectl apply for %s', async ([, kind, spec, message], { sandbox }) => {
    const credentials = { source: 'Secret', secretRef: { name: 'hcp', key: 'token' } };
    const groups =
      kind === 'fleet'
        ? ['fleet.tfagents', ...(namespacedFleets ? ['fleet.tfagents.m'] : [])]
        : ['tfagents', 'tfagents.m'];
    for (const group of groups) {
      const manifest = {
        apiVersion: `${group}.crossplane.io/v1alpha1`,
        kind: kind === 'fleet' ? 'AgentFleet' : kind,
        metadata: { name: 'refused' },
        spec: { ...(kind === 'ProviderConfig' && { organization: 'acme', credentials }), ...spec },
      };
      const result = await kubectl(sandbox, ['apply', '--dry-run=server', '-f', '-'], stringify(manifest));
      expect(result).toMatchObject({ ok: false, stderr: expect.stringMatching(message) });
    }
  });

  test('make no second pool when their config is pointed at another server', async ({ scenario }) => {
    const [s, other] = await Promise.all([scenario(), scenario()]);
    const pool = await s.managed('AgentPool', 'pool', { forProvider: {} });
    await pool.ready();
    await pool.patch({ spec: { providerConfigRef: { name: other.namespace } } });
    await expectCondition(pool, 'Synced', 'False', /a fleet cannot move there/);
    expect(other.hcp.pools()).toEqual([]);
  });

  test('can be deleted with a spec that only the provider refuses', async ({ scenario }) => {
    const s = await scenario();
    const writeConnectionSecretToRef = { name: 'details', namespace: s.namespace };
    const pool = await s.managed('AgentPool', 'pool', { forProvider: { autoscaling: {} }, writeConnectionSecretToRef });
    await eventually(async () =>
      expect(secretText(await s.secret('details').get(), 'agentPoolId')).toBe(s.hcp.pools()[0].id),
    );
    const schedules = [{ start: '08:00', end: '18:00', timeZone: 'Europe/Berln', minReplicas: 1 }];
    await pool.patch({ spec: { forProvider: { autoscaling: { schedules } } } });
    await expectCondition(pool, 'Synced', 'False', /IANA time zone/);
    await pool.delete();
    await pool.gone();
    expect(s.plane.provider.log()).not.toContain('"level":"error"');
  });

  test('hand no token to a cluster while its revocation is under way', async ({ scenario }) => {
    const s = await scenario();
    const { token, deployment } = await trio(s);
    const [held] = (await s.cluster('b').list(secrets)).filter(({ data }) => data.token);
    await deployment.patch({ spec: { forProvider: { replicas: 0 } } });
    await eventually(async () => expect(await s.cluster('b').list(resourceType('v1', 'Pod'))).toEqual([]));
    await deployment.annotate({ 'crossplane.io/paused': 'true' });
    await deployment.reaches('Synced', 'False');
    await s.cluster('b').client.delete(secrets, held.metadata);

    // Nothing has the token now. Its revocation takes three seconds, in which the deployment wants agents again.
    s.hcp.beforeWrite = async () => {
      s.hcp.beforeWrite = undefined;
      await deployment.patch({
        metadata: { annotations: { 'crossplane.io/paused': null } },
        spec: { forProvider: { replicas: 2 } },
      });
      await new Promise((resolve) => setTimeout(resolve, 3_000));
    };
    await token.delete();
    await token.gone();
    expect(s.hcp.agents().filter(({ status }) => status !== 'exited')).toEqual([]);
  });

  test('keep their fleetId', async ({ scenario }) => {
    const s = await scenario();
    const pool = await s.managed('AgentPool', 'pool', { forProvider: { fleetId: 'one' } });
    for (const fleetId of ['two', null]) {
      await expect(pool.patch({ spec: { forProvider: { fleetId } } })).rejects.toThrow(/cannot be changed/);
    }
  });
});

test('a restart and the quiet after it write nothing, anywhere', async ({ scenario }) => {
  const s = await scenario({ hcp: { switches: { heartbeat: { intervalMs: 3_000 } } } });
  await trio(s);
  s.monitor.expectPools(2);
  const tokens = [{ name: 'vms', writeConnectionSecretToRef: { name: 'vms' } }];
  const fleet = await s.fleet('prod', {
    autoscaling: { minReplicas: 2 },
    clusters: [{ name: 'a' }, { name: 'b' }],
    tokens,
  });
  await eventually(async () =>
    expect((await fleet.get()).status.clusters).toMatchObject([{ registered: 1 }, { registered: 1 }]),
  );
  await eventually(async () => expect((await s.config.get()).status.users).toBe(9));

  const versions = async () => {
    const types = [
      secrets,
      resourceType('v1', 'ConfigMap'),
      resourceType('apps/v1', 'Deployment'),
      resourceType('v1', 'Pod'),
    ];
    const stored = await Promise.all(types.map(async (type) => (await s.plane.client.list(type)).items));
    const ours = (await s.objects()).filter(({ apiVersion }) => apiVersion.startsWith('tfagents'));
    return [...stored.flat(), ...ours].map(
      ({ kind, metadata }) => `${kind}/${metadata.name}@${metadata.resourceVersion}`,
    );
  };
  let before;
  await eventually(async () => {
    before = await versions();
    await consistently(async () => expect(await versions()).toEqual(before), 6_000);
  });

  const { provider } = s.plane;
  const disarm = s.monitor.armQuiet();
  expect(await provider.stop()).toBe(0);
  const logged = provider.log().length;
  await provider.start({ flags: ['--poll=1s'] });
  await consistently(async () => expect(await versions()).toEqual(before), 10_000);
  disarm();
  expect(
    provider
      .log()
      .slice(logged)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).message),
  ).toEqual(['Started']);
});

test.concurrent(
  'a watch of a kind in which nothing happens is never taken for dead',
  async ({ scenario, onTestFinished }) => {
    const config = new KubeConfig();
    const { plane, namespace } = await scenario({ clusters: ['a'] });
    config.loadFromString(plane.cluster.kubeconfig());
    const client = new KubeClient(config, { watchSeconds: 1, watchGraceMs: 4_000 });
    const [watch, onState] = [vi.spyOn(client, 'watch'), vi.fn()];
    const informer = new Informer(client, disruptionBudgets, { namespace, onState });
    onTestFinished(() => informer.stop());
    await eventually(() => watch.mock.calls.length > 3);
    expect([informer.synced, onState.mock.calls.length]).toEqual([true, 1]);
  },
);
