import { describe, expect } from 'vitest';
import { pods } from '../../src/provider/kube/objects';
import { serviceAccounts } from '../../src/sandbox/clusters/kinds';
import { agentTemplate, expectAgents, expectCondition, expectEvent, expectNothingLeft } from '../support/expectations';
import { consistently, eventually, namespacedFleets, useSandbox } from '../support/harness';

const test = useSandbox({ provider: { flags: ['--poll=2s'] } });
const twoAgents = { replicas: 2, clusters: [{ name: 'a' }, { name: 'b' }] };

describe.concurrent('a fleet', () => {
  for (const scope of ['cluster', 'namespaced']) {
    test.runIf(scope === 'cluster' || namespacedFleets)(
      `runs one pool's agents in three clusters, by weight, and leaves nothing behind (${scope})`,
      async ({ scenario }) => {
        const s = await scenario({ clusters: ['a', 'b', 'c'] });
        s.monitor.armPodCeiling(4);
        const clusters = [{ name: 'a', weight: 2 }, { name: 'b' }, { name: 'c' }];
        const fleet = await s.fleet('prod', { replicas: 4, clusters }, { scope });
        await fleet.ready();
        await eventually(() => expect(s.agentCounts()).toEqual({ a: 2, b: 1, c: 1 }));
        expect(s.hcp.pools().map(({ name }) => name)).toEqual(['prod']);
        expect(Object.keys(await fleet.composed()).sort()).toEqual(
          ['agents-a', 'agents-b', 'agents-c', 'pool', 'token-a', 'token-b', 'token-c'].sort(),
        );
        await eventually(async () =>
          expect((await fleet.get()).status).toMatchObject({
            agentPoolId: s.hcp.pool('prod').id,
            deletionPolicy: 'Delete',
            demand: { desired: 4 },
            clusters: [2, 1, 1].map((count) => ({ state: 'Healthy', desired: count, registered: count })),
          }),
        );
        expect(await fleet.condition('Degraded')).toMatchObject({ status: 'False' });

        const runs = s.hcp.queueRuns(4, { pool: 'prod', planMs: 300, applyMs: 300 });
        await eventually(() => runs.every(({ status }) => status === 'applied'));
        expect(s.hcp.requests({ path: /\/runs/ })).toEqual([]);

        s.hcp.detachAll('prod');
        await fleet.delete();
        await eventually(() => expect(s.hcp.pools()).toEqual([]));
        await expectNothingLeft(s);
      },
    );
  }

  test('works with an empty spec, and stays in its cluster when the config is reordered', async ({ scenario }) => {
    const s = await scenario();
    const fleet = await s.fleet('my.team', {});
    await fleet.ready();
    expect(s.agentCounts()).toEqual({ a: 1, b: 0 });
    expect(s.hcp.pool('my-team')).toBeDefined();
    expect(Object.keys(await fleet.composed()).sort()).toEqual(['agents-default', 'pool', 'token-default']);

    await s.config.patch({ spec: { clusters: (await s.config.get()).spec.clusters.toReversed() } });
    await consistently(() => expect(s.podCounts()).toEqual({ a: 1, b: 0 }), 3_000);
  });

  test('keeps syncing when any block is edited to {}', async ({ scenario }) => {
    const s = await scenario({ clusters: ['a'] });
    const filled = {
      pool: { management: 'Create' },
      autoscaling: { minReplicas: 2, maxReplicas: 3 },
      podTemplate: { metadata: { labels: { team: 'x' } } },
      tokenRotation: { interval: '720h' },
    };
    const fleet = await s.fleet('prod', filled);
    await expectAgents(s, { a: 2 });
    await s.fleet('prod', {
      pool: {},
      autoscaling: { scaleDownDelay: '1s' },
      podTemplate: { metadata: {} },
      tokenRotation: {},
    });
    await eventually(() =>
      expect(
        s
          .cluster('a')
          .pods()
          .map(({ metadata }) => metadata.labels.team),
      ).toEqual([undefined]),
    );
    await s.fleet('prod', { pool: {}, autoscaling: {}, podTemplate: {}, tokenRotation: {} });
    await eventually(async () =>
      expect((await fleet.composed()).pool.spec.forProvider.autoscaling).toEqual({ minReplicas: 0 }),
    );
    await expectCondition(fleet, 'Synced', 'True');
    await expectCondition(fleet, 'Degraded', 'False');
    expect(s.agentCounts()).toEqual({ a: 1 });
  });

  test("gives each cluster's Pods its own template over the fleet's, and keeps our labels and variables", async ({
    scenario,
  }) => {
    const s = await scenario({ config: { podTemplate: { spec: { imagePullSecrets: [{ name: 'mirror' }] } } } });
    await s
      .cluster('b')
      .client.create(serviceAccounts, { metadata: { name: 'azure', namespace: s.cluster('b').namespace } });
    const labels = {
      'azure.workload.identity/use': 'true',
      'tfagents.crossplane.io/share': 'mine',
      'app.kubernetes.io/managed-by': 'me',
    };
    const topologySpreadConstraints = [
      { maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway', labelSelector: {} },
    ];
    const { containers } = agentTemplate({
      env: [
        { name: 'TFC_AGENT_NAME', value: 'mine' },
        { name: 'TEAM', value: 'x' },
      ],
    }).spec;
    await s.fleet('prod', {
      replicas: 2,
      podTemplate: {
        metadata: { labels, annotations: { note: 'kept' } },
        spec: { containers, topologySpreadConstraints },
      },
      clusters: [{ name: 'a' }, { name: 'b', podTemplate: { spec: { serviceAccountName: 'azure' } } }],
    });
    await expectAgents(s, { a: 1, b: 1 });
    const [[a], [b]] = await Promise.all(s.clusters.map((cluster) => cluster.list(pods)));
    for (const { metadata, spec } of [a, b]) {
      expect(metadata.labels).toMatchObject({
        'azure.workload.identity/use': 'true',
        'tfagents.crossplane.io/share': expect.stringMatching(/^prod-/),
        'app.kubernetes.io/managed-by': 'provider-tfagents',
      });
      expect(metadata.annotations.note).toBe('kept');
      expect(spec).toMatchObject({
        imagePullSecrets: [{ name: 'mirror' }],
        terminationGracePeriodSeconds: 86_400,
        topologySpreadConstraints,
      });
      expect(spec.containers[0].env).toContainEqual({ name: 'TEAM', value: 'x' });
    }
    expect([a, b].map(({ spec }) => spec.serviceAccountName)).toEqual(['default', 'azure']);
    expect(
      s.hcp
        .agents()
        .map(({ name }) => name)
        .sort(),
    ).toEqual([a, b].map(({ metadata }) => metadata.name).sort());
  });
});

describe.concurrent("a fleet's pool", () => {
  test("is joined without a write, and keeps other people's tokens and agents when the claim goes", async ({
    scenario,
  }) => {
    const s = await scenario();
    const pool = s.hcp.addPool('shared');
    const vm = s.hcp.addVmAgent({ pool: 'shared' });
    const theirs = s.hcp.tokens().map(({ id }) => id);
    const fleet = await s.fleet('prod', { ...twoAgents, pool: { name: 'shared', management: 'Join' } });
    await expectAgents(s, { a: 1, b: 1 });
    await fleet.delete();
    await expectNothingLeft(s);
    expect(s.hcp.tokens().map(({ id }) => id)).toEqual(theirs);
    expect(s.hcp.liveAgents()).toEqual([vm]);
    expect(s.hcp.pools()).toEqual([pool]);
    expect(s.hcp.writes({ path: /agent-pools(\/[^/]+)?$/ })).toEqual([]);
  });

  test('is refused when its name is taken, and keeps its ID once adopted', async ({ scenario }) => {
    const s = await scenario();
    const pool = s.hcp.addPool('prod');
    const fleet = await s.fleet('prod', twoAgents);
    await expectCondition(fleet, 'Degraded', 'True', /cannot create agent pool "prod": the name is taken.*Adopt/);
    expect(s.hcp.tokens()).toEqual([]);
    await s.fleet('prod', { ...twoAgents, pool: { management: 'Adopt' } });
    await fleet.ready();
    await eventually(async () => expect((await fleet.get()).status.agentPoolId).toBe(pool.id));

    // Going back to Create does not make someone else's pool ours to delete.
    await s.fleet('prod', twoAgents);
    const child = await fleet.child('pool');
    await eventually(async () => expect((await child.get()).status.deletionPolicy).toBe('Delete'));
    await fleet.delete();
    await expectEvent(child, 'PoolKept', /adopted/);
    await expectNothingLeft(s);
    expect(s.hcp.pools()).toEqual([pool]);
  });

  test('can be given by ID, and must exist to be joined', async ({ scenario }) => {
    const s = await scenario({ clusters: ['a'] });
    const pool = s.hcp.addPool('Other_Name');
    await (await s.fleet('by-id', { pool: { id: pool.id } })).ready();
    expect(s.hcp.pools().map(({ name }) => name)).toEqual(['Other_Name']);

    const joiner = await s.fleet('late', { pool: { management: 'Join' } });
    await expectCondition(joiner, 'Degraded', 'True', /agent pool "late" does not exist/);
    s.hcp.addPool('late');
    await joiner.ready();
  });

  test('keeps a hand-made token with our description through creation, rotation and deletion', async ({ scenario }) => {
    const s = await scenario({ clusters: ['a'] });
    s.hcp.addPool('prod');
    const before = s.hcp.addToken('prod', `${s.namespace}/prod`);
    const fleet = await s.fleet('prod', { pool: { management: 'Adopt' } });
    await fleet.ready();
    const ours = s.hcp.tokens().find(({ foreign }) => !foreign);
    const copy = s.hcp.addToken('prod', ours.description);
    await fleet.annotate({ 'tfagents.crossplane.io/rotate': '1' });
    await eventually(() => ours.revokedAt !== undefined);
    await fleet.delete();
    await expectNothingLeft(s);
    expect(s.hcp.tokens()).toEqual([before, copy]);
  });

  test('gets its name and scope, has drift repaired, and is unchanged by an unknown workspace', async ({
    scenario,
  }) => {
    const s = await scenario({ clusters: ['a'], hcp: { switches: { patchOmitted: 'reset' } } });
    const [core, legacy] = ['core', 'legacy'].map((name) => s.hcp.addWorkspace(name));
    const project = s.hcp.addProject('Platform & Co');
    const scope = {
      organizationScoped: false,
      allowedWorkspaces: [{ name: 'core' }],
      allowedProjects: [{ name: 'Platform & Co' }],
    };
    const fleet = await s.fleet('prod', { pool: { ...scope, excludedWorkspaces: [{ id: legacy.id }] } });
    await fleet.ready();
    const pool = s.hcp.pool('prod');
    const wanted = {
      organizationScoped: false,
      allowedWorkspaceIds: [core.id],
      allowedProjectIds: [project.id],
      excludedWorkspaceIds: [legacy.id],
    };
    expect(pool).toMatchObject(wanted);

    Object.assign(pool, { organizationScoped: true, allowedWorkspaceIds: [] });
    await eventually(() => expect(pool).toMatchObject(wanted));
    await expectEvent(await fleet.child('pool'), 'UpdatedExternalResource', /organizationScoped, allowedWorkspaces/);

    await s.fleet('prod', { pool: { name: 'renamed', allowedWorkspaces: [{ name: 'core' }, { name: 'nope' }] } });
    await expectCondition(fleet, 'Degraded', 'True', /no workspaces named "nope"/);
    expect(pool).toMatchObject({ ...wanted, name: 'prod' });

    await s.fleet('prod', { pool: { name: 'renamed' } });
    await eventually(() => expect(pool).toMatchObject({ ...wanted, name: 'renamed' }));
  });
});

describe.concurrent('bad input', () => {
  const faults = {
    'API token': [
      /API token is invalid/,
      (s) => s.setApiToken('wrong'),
      (s) => s.setApiToken(`\ufeff${s.hcp.apiToken}\r\n`),
    ],
    organization: [
      /organization "typo"/,
      (s) => s.config.patch({ spec: { organization: 'typo' } }),
      (s) => s.config.patch({ spec: { organization: s.hcp.organization, address: `${s.hcp.address}/` } }),
    ],
    'Secret key': [
      /has no key "typo"/,
      (s) => s.config.patch({ spec: { credentials: { secretRef: { key: 'typo' } } } }),
      (s) => s.config.patch({ spec: { credentials: { secretRef: { key: 'token' } } } }),
    ],
    kubeconfig: [
      /cluster "b".*no valid kubeconfig/,
      (s) => s.setKubeconfig('b', `users: [{token: ${s.cluster('b').token}`),
      (s) => s.setKubeconfig('b', `\ufeff${s.cluster('b').kubeconfig.replaceAll('\n', '\r\n')}`),
    ],
    'cluster credential': [
      /cluster "b".*does not accept the kubeconfig's credentials/,
      (s) => s.setKubeconfig('b', s.cluster('b').kubeconfig.replace(s.cluster('b').token, 'expired')),
      (s) => s.setKubeconfig('b', s.cluster('b').kubeconfig),
    ],
    'cluster name': [
      /has no cluster "b", only a, typo/,
      (s) => s.patchCluster('b', { name: 'typo' }),
      (s) => s.patchCluster('typo', { name: 'b' }),
    ],
  };
  for (const [what, [message, spoil, correct]] of Object.entries(faults)) {
    test(`in the ${what} is named on the resource and the claim, and heals once corrected`, async ({ scenario }) => {
      const s = await scenario();
      await spoil(s);
      const fleet = await s.fleet('prod', { clusters: twoAgents.clusters });
      const aboutB = /cluster/.test(message.source);
      await expectCondition(fleet, 'Degraded', 'True', message);
      await expectCondition(await fleet.child(aboutB ? 'agents-b' : 'pool'), 'Synced', 'False', message);
      if (aboutB) await fleet.ready();
      await correct(s);
      await eventually(() => s.agentCounts().b === 1);
      await expectCondition(fleet, 'Degraded', 'False');
    });
  }

  for (const hiddenResources of ['notFound', 'rowsMissing']) {
    test(`in an API token's permissions makes no second pool and shrinks nothing (${hiddenResources})`, async ({
      scenario,
    }) => {
      const s = await scenario({ hcp: { switches: { hiddenResources } } });
      const fleet = await s.fleet('prod', twoAgents);
      await expectAgents(s, { a: 1, b: 1 });
      const [pool, tokens] = [s.hcp.pool('prod'), s.hcp.tokens()];
      s.monitor.armFloor(2);

      await s.setApiToken(s.hcp.addApiToken({ denied: ['pools', 'tokens'] }).secret);
      for (const key of ['pool', 'token-a'])
        await expectCondition(await fleet.child(key), 'Synced', 'False', /permission/);
      await expectCondition(fleet, 'Degraded', 'True', /permission/);
      await s.setApiToken(s.hcp.apiToken);
      await expectCondition(fleet, 'Degraded', 'False');
      expect([s.hcp.pools(), s.hcp.tokens()]).toEqual([[pool], tokens]);
    });
  }

  test('in the spec is readable on the claim, and removes no resource', async ({ scenario }) => {
    const s = await scenario();
    const fleet = await s.fleet('prod', twoAgents);
    await expectAgents(s, { a: 1, b: 1 });
    s.monitor.armFloor(2);
    const schedules = [{ start: '08:00', end: '18:00', timeZone: 'Mars/Olympus', minReplicas: 1 }];
    await s.fleet('prod', { clusters: [{ name: 'a' }], autoscaling: { schedules } });
    await expectCondition(fleet, 'Degraded', 'True', /schedules\[0\]\.timeZone/);
    expect(Object.keys(await fleet.composed())).toHaveLength(5);
  });

  test('in a Pod spec names the unknown field', async ({ scenario }) => {
    const s = await scenario({ clusters: ['a'] });
    const fleet = await s.fleet('prod', { podTemplate: { spec: { nodeSelectr: { pool: 'x' } } } });
    await expectCondition(fleet, 'Degraded', 'True', /unknown field.*nodeSelectr/);
    await s.fleet('prod', {});
    await fleet.ready();
    await expectCondition(fleet, 'Degraded', 'False');
  });

  test('in one silent cluster holds up no other', async ({ scenario }) => {
    const s = await scenario();
    await s.cluster('b').lose();
    const fleet = await s.fleet('prod', twoAgents);
    await expectAgents(s, { a: 2, b: 0 });
    await expectCondition(fleet, 'Degraded', 'True', /cluster "b".*cannot reach/);
    await fleet.ready();
  });
});
