import { describe, expect } from 'vitest';
import { pathOf } from '../../src/provider/kube/client';
import { deployments, disruptionBudgets, pods, secrets } from '../../src/provider/kube/objects';
import { inClusters, livePods, namesOf, quick, runningFleet, servingPods, startApply } from '../support/changes';
import { agentTemplate, expectAgents, expectCondition, expectEvent, objectsInClusters } from '../support/expectations';
import { consistently, eventually, useSandbox } from '../support/harness';

const test = useSandbox();

const image = (name) => ({ podTemplate: agentTemplate({ image: name }) });
const imagesOf = (list) => list.map(({ object }) => object.spec.containers[0].image).sort();
const expectImages = (s, images) =>
  eventually(() => {
    expect(imagesOf(servingPods(s))).toEqual(images);
    expect(livePods(s)).toHaveLength(images.length);
  });
const ONE_CLUSTER = quick({ clusters: ['a'] });
const FROM_ZERO = { maxReplicas: 20, spareReplicas: 0, scaleDownDelay: '1s' };

describe.concurrent('a rollout', () => {
  test('that never registers leaves the old kind scaling from zero, and a good one proves itself there', async ({
    scenario,
  }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await s.fleet('prod', { autoscaling: FROM_ZERO, ...image('agent:1') });
    await fleet.ready();
    await fleet.patch({ spec: image('agent:bad') });
    await expectCondition(fleet, 'Degraded', 'True', /cannot pull image "agent:bad"/);

    const applies = await Promise.all([startApply(s), startApply(s)]);
    expect(imagesOf(applies.map(({ pod }) => pod))).toEqual(['agent:1', 'agent:1']);
    for (const { finish } of applies) await finish();

    await fleet.patch({ spec: image('agent:2') });
    await eventually(async () => {
      const images = (await s.cluster('a').list(deployments)).map(({ spec }) => spec.template.spec.containers[0].image);
      expect([images, livePods(s)]).toEqual([['agent:2'], []]);
    });
    await expectCondition(fleet, 'Degraded', 'False');
  });

  test('of a bad image in one cluster keeps its agents, shows on the claim, and is reverted with no restart', async ({
    scenario,
  }) => {
    const s = await scenario(quick());
    const fleet = await runningFleet(s);
    const before = namesOf(servingPods(s));
    s.monitor.armFloor(2);
    s.monitor.armPodCeiling(3);

    await fleet.patch({ spec: { clusters: [{ name: 'a' }, { name: 'b', ...image('agent:bad') }] } });
    const { reason } = await expectCondition(fleet, 'Degraded', 'True', /^cluster "b": .*ErrImagePull/);
    expect(reason).toBe('RolloutStalled');
    expect(await fleet.condition('Ready')).toMatchObject({ status: 'True' });
    expect((await fleet.get()).status.clusters).toMatchObject([
      { name: 'a', reason: '' },
      { name: 'b', registered: 1, reason: 'ImagePullFailed' },
    ]);

    await fleet.patch({ spec: { clusters: inClusters('a', 'b') } });
    await expectCondition(fleet, 'Degraded', 'False');
    await eventually(() => expect(namesOf(livePods(s))).toEqual(before));
  });

  test('replaces idle agents within its surge, and lets a busy one finish', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s, { replicas: 4, ...image('agent:1') });
    const apply = await startApply(s);
    s.monitor.armFloor(4);
    s.monitor.armAgentCeiling(5);

    await fleet.patch({ spec: image('agent:2') });
    await eventually(() => expect(imagesOf(servingPods(s))).toEqual(Array(4).fill('agent:2')));
    await eventually(async () => expect((await fleet.get()).status.clusters).toMatchObject([{ draining: 1 }]));
    await apply.finish();
    await expectImages(s, Array(4).fill('agent:2'));
    expect(await s.cluster('a').list(deployments)).toHaveLength(1);
  });

  test('to a new node pool waits for its nodes, with no dip', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    s.monitor.armFloor(2);
    await fleet.patch({ spec: { podTemplate: { spec: { nodeSelector: { pool: 'new' } } } } });
    await eventually(() => livePods(s).some(({ scheduled }) => !scheduled));
    await consistently(() => expect(livePods(s)).toHaveLength(3), 2_000);

    s.cluster('a').configure({ nodeLabels: { pool: 'new' } });
    await eventually(() =>
      expect(livePods(s).map(({ object }) => object.spec.nodeSelector?.pool)).toEqual(['new', 'new']),
    );
  });

  test('never signals a busy agent whose grace period is too short for its run', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const template = (name) => ({ spec: { ...agentTemplate({ image: name }).spec, terminationGracePeriodSeconds: 1 } });
    const fleet = await runningFleet(s, { replicas: 1, podTemplate: template('agent:1') });
    const apply = await startApply(s);
    await eventually(() => apply.pod.object.metadata.labels['tfagents.crossplane.io/protected'] === 'true');

    await fleet.patch({ spec: { podTemplate: template('agent:2') } });
    await eventually(() => expect(imagesOf(servingPods(s))).toEqual(['agent:1', 'agent:2']));
    await consistently(() => expect(apply.agent.draining).toBe(false), 3_000);
    await apply.finish();
    await expectImages(s, ['agent:2']);
  });

  for (const [what, edit] of [
    ['a template with a full grace period', { podTemplate: { spec: { terminationGracePeriodSeconds: null } } }],
    ['another pool', { pool: { name: 'other' } }],
  ]) {
    test(`to ${what} never signals a busy agent that a signal would kill`, async ({ scenario }) => {
      const s = await scenario(ONE_CLUSTER);
      for (const name of ['prod', 'other']) s.hcp.addPool(name);
      const podTemplate = { spec: { terminationGracePeriodSeconds: 1 } };
      const fleet = await runningFleet(s, { replicas: 2, podTemplate, pool: { management: 'Join' } });
      const apply = await startApply(s);
      await eventually(() => apply.pod.object.metadata.labels['tfagents.crossplane.io/protected'] === 'true');
      const old = namesOf(livePods(s));
      const oldLeft = () => namesOf(livePods(s)).filter((name) => old.includes(name));

      await fleet.patch({ spec: edit });
      await eventually(() => expect([servingPods(s).length >= 3, oldLeft().length]).toEqual([true, 1]));
      await consistently(() => expect(apply.agent.draining).toBe(false), 3_000);
      await apply.finish();
      await eventually(() => expect([livePods(s).length, oldLeft()]).toEqual([2, []]));
    });
  }

  test('to another pool fills it, but stops no agent that a signal would kill, while the old pool cannot be read', async ({
    scenario,
  }) => {
    const s = await scenario(ONE_CLUSTER);
    const [{ id }] = ['prod', 'other'].map((name) => s.hcp.addPool(name));
    const podTemplate = { spec: { terminationGracePeriodSeconds: 1 } };
    const fleet = await runningFleet(s, { replicas: 4, podTemplate, pool: { management: 'Join' } });
    const apply = await startApply(s);
    const fault = s.hcp.injectFault({ path: `${id}/agents`, effect: 404 });

    await fleet.patch({ spec: { pool: { name: 'other' } } });
    await eventually(() => expect(s.hcp.liveAgents('other')).toHaveLength(4));
    await expectCondition(fleet, 'Degraded', 'True', new RegExp(`earlier pool "${id}" stay`));
    expect([apply.agent.draining, s.hcp.liveAgents('prod').length]).toEqual([false, 4]);
    fault.clear();
    await apply.finish();
    await eventually(() => expect(livePods(s)).toHaveLength(4));
    await expectCondition(fleet, 'Degraded', 'False');
  });

  test('to another pool starts its Jobs while one that a signal would kill is busy in the old pool', async ({
    scenario,
  }) => {
    const s = await scenario(ONE_CLUSTER);
    for (const name of ['prod', 'other']) s.hcp.addPool(name);
    const podTemplate = { spec: { terminationGracePeriodSeconds: 1 } };
    const fleet = await runningFleet(s, { mode: 'Job', replicas: 2, podTemplate, pool: { management: 'Join' } });
    const apply = await startApply(s);

    await fleet.patch({ spec: { pool: { name: 'other' } } });
    await eventually(() => expect(['prod', 'other'].map((name) => s.hcp.liveAgents(name).length)).toEqual([1, 2]));
    await consistently(
      () => expect([apply.agent.draining, s.hcp.liveAgents('other').length]).toEqual([false, 2]),
      3_000,
    );
    await apply.finish();
    await eventually(() => expect(s.hcp.liveAgents('prod')).toEqual([]));
  });

  test('of a template that the cluster refuses says so, and the old kind still scales', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s, { replicas: 1 });
    await fleet.patch({ spec: { podTemplate: agentTemplate({ volumeMounts: [{ name: 'none', mountPath: '/x' }] }) } });
    await expectCondition(fleet, 'Degraded', 'True', /refuses its workload.*volumeMounts/);
    await fleet.patch({ spec: { replicas: 2 } });
    await expectAgents(s, { a: 2 });
  });

  test("at the organization's agent limit replaces one idle agent at a time, and the busy one last", async ({
    scenario,
  }) => {
    const s = await scenario(quick({ config: { maxAgents: 3 }, switches: { agentLimit: { max: 3 } } }));
    const fleet = await runningFleet(s, { replicas: 3, ...image('agent:1') });
    const apply = await startApply(s);
    await eventually(() => apply.pod.object.metadata.labels['tfagents.crossplane.io/protected'] === 'true');
    s.monitor.armFloor(2);

    await fleet.patch({ spec: image('agent:2') });
    await expectImages(s, ['agent:1', 'agent:2', 'agent:2']);
    await apply.finish();
    await expectImages(s, Array(3).fill('agent:2'));
  });

  test('from Deployment mode to Job mode lets the running apply finish', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    const apply = await startApply(s);
    s.monitor.armFloor(2);
    await fleet.patch({ spec: { mode: 'Job' } });
    await eventually(() => expect(servingPods(s).map(({ agent }) => agent.single)).toEqual([true, true]));
    await apply.finish();
    await eventually(async () => expect(await s.cluster('a').list(deployments)).toEqual([]));
  });
});

describe.concurrent('moving clusters', () => {
  test('drain empties a cluster only as the others register, and can be undone', async ({ scenario }) => {
    const s = await scenario(quick());
    const fleet = await runningFleet(s);
    const applies = await Promise.all([startApply(s), startApply(s)]);
    s.monitor.armFloor(2);

    await fleet.patch({ spec: { clusters: [{ name: 'a' }, { name: 'b', drain: true }] } });
    await eventually(() => expect([servingPods(s, 'a').length, servingPods(s, 'b').length]).toEqual([2, 0]));
    await eventually(async () =>
      expect((await fleet.get()).status.clusters[1]).toMatchObject({ name: 'b', state: 'Draining', draining: 1 }),
    );
    for (const { finish } of applies) await finish();
    await expectAgents(s, { a: 2, b: 0 });

    await fleet.patch({ spec: { clusters: inClusters('a', 'b') } });
    await expectAgents(s, { a: 1, b: 1 });
  });

  test('a removed cluster hands over, finishes its run, and loses its token and objects', async ({ scenario }) => {
    const s = await scenario(quick());
    const fleet = await runningFleet(s);
    const applies = await Promise.all([startApply(s), startApply(s)]);
    s.monitor.armFloor(2);

    await fleet.patch({ spec: { clusters: inClusters('a') } });
    await eventually(() => expect([servingPods(s, 'a').length, servingPods(s, 'b').length]).toEqual([2, 0]));
    expect(s.hcp.tokens()).toHaveLength(2);
    for (const { finish } of applies) await finish();
    await eventually(async () => expect(await objectsInClusters(s, [s.cluster('b')])).toEqual([]));
    await eventually(() => expect(s.hcp.tokens()).toEqual([servingPods(s)[0].agent.record.token]));
  });

  test('a cluster that is swapped for another in one edit serves until the new one registers', async ({ scenario }) => {
    const s = await scenario(quick({ clusters: { a: {}, b: { nodes: { capacity: 0 } } } }));
    const fleet = await runningFleet(s, { clusters: inClusters('a') });
    const old = await fleet.child('agents-a');
    s.monitor.armFloor(2);

    await fleet.patch({ spec: { clusters: inClusters('b') } });
    await expectCondition(old, 'Ready', 'False', /waiting for agents in other clusters to register/);
    await eventually(() => expect(s.podCounts()).toEqual({ a: 2, b: 2 }));
    s.cluster('b').configure({ capacity: Infinity });
    await old.gone();
    await expectAgents(s, { a: 0, b: 2 });
  });

  test('a failed swap that is undone leaves the old cluster serving, and its token is replaced', async ({
    scenario,
  }) => {
    const s = await scenario(quick({ clusters: { a: {}, b: { nodes: { capacity: 0 } } } }));
    const fleet = await runningFleet(s, { clusters: inClusters('a') });
    const old = await Promise.all([fleet.child('agents-a'), fleet.child('token-a')]);
    await eventually(async () => expect((await fleet.get()).status.clusters[0].tokenId).toMatch(/^at-/));
    s.monitor.armFloor(2);
    await fleet.patch({ spec: { clusters: inClusters('b') } });
    await eventually(() => expect(s.podCounts()).toEqual({ a: 2, b: 2 }));

    await fleet.patch({ spec: { clusters: inClusters('a') } });
    await Promise.all(old.map((child) => child.gone()));
    await eventually(() => expect([s.podCounts(), s.hcp.tokens().length]).toEqual([{ a: 2, b: 0 }, 1]));
  });

  test('a drained cluster lets go of a token that is rotated', async ({ scenario }) => {
    const s = await scenario(quick());
    const fleet = await runningFleet(s, { clusters: [{ name: 'a' }, { name: 'b', drain: true }] });
    const old = await eventually(() => s.hcp.tokens().length === 2 && s.hcp.tokens());
    await (await fleet.child('agents-b')).ready();
    await fleet.annotate({ 'tfagents.crossplane.io/rotate': '1' });
    await eventually(() => old.every(({ revokedAt }) => revokedAt !== undefined));
  });

  test("leaving a joined pool for one's own renames nothing, and keeps the agents until theirs register", async ({
    scenario,
  }) => {
    const s = await scenario(ONE_CLUSTER);
    const shared = s.hcp.addPool('shared');
    const fleet = await runningFleet(s, {
      replicas: 4,
      clusters: inClusters('a'),
      pool: { name: 'shared', management: 'Join' },
    });
    await expectAgents(s, { a: 4 });
    s.monitor.armFloor(4);
    await fleet.patch({ spec: { pool: { name: 'mine', management: null } } });
    await eventually(() => s.hcp.pool('mine') !== undefined && s.hcp.liveAgents('mine').length === 4);
    await eventually(() => expect(s.hcp.tokens('shared')).toEqual([]));
    expect(shared.name).toBe('shared');
  });

  test('a pool ID moves a fleet off the pool that it made, which stays', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const shared = s.hcp.addPool('shared');
    const fleet = await runningFleet(s, { replicas: 2, clusters: inClusters('a') });
    s.monitor.armFloor(2);
    await fleet.patch({ spec: { pool: { id: shared.id } } });
    await eventually(() => s.hcp.liveAgents('shared').length === 2);
    await eventually(() => expect(s.hcp.tokens('prod')).toEqual([]));
    expect([s.hcp.pool('prod').name, shared.name]).toEqual(['prod', 'shared']);
  });
});

describe.concurrent('eviction', () => {
  const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
  const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
  const annotationsOf = ({ object }) =>
    [SAFE_TO_EVICT, DO_NOT_DISRUPT].map((key) => object.metadata.annotations?.[key]);

  function evict(s, { object: { metadata } }, dryRun = undefined) {
    const ref = { name: metadata.name, namespace: metadata.namespace };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: ref, deleteOptions: { dryRun } };
    return s.cluster('a').client.request('POST', pathOf(pods, ref, 'eviction'), { body });
  }
  const expectRefusal = (eviction) => expect(eviction).rejects.toMatchObject({ status: 429 });

  for (const mode of ['Deployment', 'Job']) {
    test(`of a busy agent is refused until its run ends, and of an idle one succeeds (${mode})`, async ({
      scenario,
    }) => {
      const s = await scenario(ONE_CLUSTER);
      await runningFleet(s, { mode });
      const { pod, finish } = await startApply(s);
      await eventually(() => expect(annotationsOf(pod)).toEqual(['false', 'true']));
      await expectRefusal(evict(s, pod));

      const idle = await eventually(
        () => servingPods(s).find((other) => other !== pod && !annotationsOf(other)[0]) ?? false,
      );
      await evict(s, idle);
      await eventually(() => !idle.agent.running);
      await expectRefusal(evict(s, pod));

      await finish();
      // A single-execution agent leaves by itself.
      if (mode === 'Deployment') await eventually(() => evict(s, pod));
      await eventually(() => !pod.agent.running);
    });
  }

  test("annotations follow the job with no restart, and leave the template's own alone", async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    await runningFleet(s, { replicas: 1, podTemplate: { metadata: { annotations: { [SAFE_TO_EVICT]: 'true' } } } });
    const { pod, agent, finish } = await startApply(s);
    await eventually(() => expect(annotationsOf(pod)).toEqual(['true', 'true']));
    await finish();
    await eventually(() => expect(annotationsOf(pod)).toEqual(['true', undefined]));
    expect(s.hcp.agents()).toEqual([agent.record]);
  });

  test('Always protects idle agents, None protects no one, and changing it restarts nothing', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s, { replicas: 1, evictionProtection: 'Always' });
    const [pod] = servingPods(s);
    await eventually(() => expect(annotationsOf(pod)).toEqual(['false', 'true']));
    await expectRefusal(evict(s, pod));

    const { finish } = await startApply(s);
    await fleet.patch({ spec: { evictionProtection: 'None' } });
    await eventually(() => expect(annotationsOf(pod)).toEqual([undefined, undefined]));
    expect(s.hcp.agents()).toHaveLength(1);
    await eventually(() => evict(s, pod));
    await finish();
  });
});

describe.concurrent('drift', () => {
  test('in a workload, Secret or budget is put right with an event, while an apply goes on', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s, image('agent:1'));
    const [agents, a] = [await fleet.child('agents-a'), s.cluster('a')];
    const apply = await startApply(s);
    const [{ metadata: deployment }] = await a.list(deployments);
    const [{ metadata: budget }] = await a.list(disruptionBudgets);
    const secret = (await a.list(secrets)).find(({ data }) => data.token && !data.namespace);
    const repaired = (message) => expectEvent(agents, 'DriftRepaired', message);

    await a.client.delete(secrets, secret.metadata);
    await repaired(/Recreated Secret/);
    expect((await a.client.get(secrets, secret.metadata)).data).toEqual(secret.data);
    await a.client.delete(disruptionBudgets, budget);
    await repaired(/Recreated PodDisruptionBudget/);
    await a.client.patch(deployments, deployment, { spec: { replicas: 3 } });
    await repaired(/Restored the replicas/);
    await a.client.patch(deployments, deployment, { spec: { template: agentTemplate({ image: 'agent:bad' }) } });
    await repaired(/Restored the Pod template/);
    await a.client.delete(deployments, deployment);
    await repaired(/Recreated Deployment/);

    await apply.finish();
    await expectImages(s, ['agent:1', 'agent:1']);
  });

  test('that deletes the record of the proven revision does not promote a bad one', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s, { replicas: 1, ...image('agent:1') });
    await fleet.patch({ spec: image('agent:bad') });
    await eventually(() => expect(imagesOf(livePods(s))).toEqual(['agent:1', 'agent:bad']));

    const anchor = (await s.cluster('a').list(secrets)).find(({ metadata }) => metadata.name.includes('-share-'));
    await s.cluster('a').client.delete(secrets, anchor.metadata);
    await expectEvent(await fleet.child('agents-a'), 'DriftRepaired', /Recreated Secret/);
    await fleet.patch({ spec: { replicas: 2 } });
    await eventually(() => expect(imagesOf(servingPods(s))).toEqual(['agent:1', 'agent:1']));
  });

  test("in a pool's settings is put right with an event", async ({ scenario }) => {
    const s = await scenario({ clusters: [] });
    const annotations = { 'crossplane.io/poll-interval': '1s' };
    const pool = await s.managed(
      'AgentPool',
      'pool',
      { forProvider: { name: 'prod', organizationScoped: false } },
      { annotations },
    );
    await pool.ready();
    s.hcp.pool('prod').organizationScoped = true;
    await expectEvent(pool, 'UpdatedExternalResource', /organizationScoped/);
    expect(s.hcp.pool('prod').organizationScoped).toBe(false);
  });
});
