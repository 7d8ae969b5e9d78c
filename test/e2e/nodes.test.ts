import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { pathOf } from '../../src/provider/kube/client';
import { configMaps, deployments, disruptionBudgets, jobs, pods, secrets } from '../../src/provider/kube/objects';
import { Clusters } from '../../src/sandbox/clusters/clusters';
import { conditionOf } from '../../src/sandbox/clusters/manifests';
import { consistently, eventually } from '../../src/sandbox/clusters/wait';
import { Simulator } from '../../src/sandbox/hcp/simulator';
import { Nodes } from '../../src/sandbox/nodes/nodes';
import { agentPodSpec, MANAGED } from '../unit/sandbox/agent-pods';

const SINGLE = [{ name: 'TFC_AGENT_SINGLE', value: 'true' }];
const helper = { name: 'helper', image: 'helper' };
const failedWrites = [];
let clusters, cluster, client, nodes;

beforeAll(async () => {
  clusters = await Clusters.start();
  cluster = await clusters.add('a');
  await cluster.startControllers();
  client = cluster.client;
  nodes = await Nodes.start(client, { cluster: 'a', backoffMs: 200 });
  nodes.events.on('writeFailed', (error) => failedWrites.push(error.message));
});
afterAll(async () => {
  await nodes?.stop();
  await clusters?.stop();
  expect(failedWrites).toEqual([]);
});

/** A namespace and a simulator of the test's own, with a pool whose token is in the Secret `token`. */
async function setUp({ onTestFinished }, settings = {}) {
  const namespace = randomUUID();
  const hcp = await Simulator.start({ switches: { pickupLag: { ms: 10 } } });
  onTestFinished(() => hcp.close());
  hcp.addPool('prod');
  nodes.configure(settings, namespace);
  await cluster.createNamespace(namespace);
  const ref = (name = 'agent') => ({ namespace, name });
  const create = (type, name, rest) => client.create(type, { metadata: { ...ref(name), labels: MANAGED }, ...rest });
  await create(secrets, 'token', { stringData: { token: hcp.addToken('prod').secret } });
  const template = (options) => ({ metadata: { labels: MANAGED }, spec: agentPodSpec(hcp, options) });
  const pod = (name) => client.get(pods, ref(name));
  return {
    hcp,
    namespace,
    ref,
    create,
    template,
    pod,
    addPod: (options, name = 'agent') => create(pods, name, { spec: agentPodSpec(hcp, options) }),
    deploy: (replicas) =>
      create(deployments, 'agents', { spec: { replicas, selector: { matchLabels: MANAGED }, template: template() } }),
    reaches: (status, name) => eventually(async () => expect((await pod(name)).status).toMatchObject(status)),
    goes: (name) => eventually(async () => expect(await pod(name)).toBeUndefined()),
    live: (count) => eventually(() => expect(hcp.liveAgents()).toHaveLength(count)),
    async apply() {
      const run = hcp.queueRun({ pool: 'prod', planMs: 0, hold: 'apply' });
      await eventually(() => expect(run.status).toBe('applying'));
      return run;
    },
  };
}

const waiting = (reason, message = expect.any(String)) => ({
  containerStatuses: [{ state: { waiting: { reason, message } } }],
});
const unschedulable = (why) => ({
  conditions: [
    { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: expect.stringContaining(why) },
  ],
});

describe.concurrent('the nodes', () => {
  test("a Deployment's Pods become ready and register under their own names", async (context) => {
    const { hcp, namespace, ref, deploy } = await setUp(context);
    await deploy(3);
    await eventually(async () => expect((await client.get(deployments, ref('agents'))).status.readyReplicas).toBe(3));
    const { items } = await client.list(pods, { namespace });
    const registered = hcp.agents().map(({ name }) => name);
    expect(registered.sort()).toEqual(items.map(({ metadata }) => metadata.name));
  });

  test('a deleted Pod stays until its job is done', async (context) => {
    const { hcp, ref, addPod, apply, pod, goes } = await setUp(context);
    await addPod({ terminationGracePeriodSeconds: 86_400 });
    const run = await apply();
    await client.delete(pods, ref());
    await client.patch(pods, ref(), { metadata: { annotations: { touched: 'again' } } });
    await eventually(() => expect(hcp.liveAgents()[0].draining).toBe(true));
    await consistently(async () => expect((await pod()).status.phase).toBe('Running'), 500);
    hcp.finishRun(run);
    await goes();
    expect([run.status, hcp.agents()[0].status]).toEqual(['applied', 'exited']);
  });

  test.for([
    [1, 'grace period expired'],
    [0, 'Pod force-deleted'],
  ])('a grace period of %i s kills a busy agent', async ([gracePeriodSeconds, cause], context) => {
    const { hcp, ref, addPod, apply, goes } = await setUp(context);
    await addPod();
    await apply();
    await client.delete(pods, ref(), { gracePeriodSeconds });
    await goes();
    await eventually(() => expect(hcp.interruptions()).toMatchObject([{ cause, injected: false }]));
  });

  test('a Pod waits for its volume and then for its environment', async (context) => {
    const { namespace, create, addPod, reaches, live } = await setUp(context);
    await addPod({
      volumes: [{ name: 'ca', configMap: { name: 'ca' } }],
      envFrom: [{ prefix: 'X_', secretRef: { name: 'extra' } }],
      env: [{ name: 'BOTH', value: '$(X_A) and $(MISSING)' }],
    });
    await reaches({ phase: 'Pending', containerStatuses: [{ state: { waiting: { reason: 'ContainerCreating' } } }] });
    await create(configMaps, 'ca', { data: { 'ca.crt': 'PEM' } });
    await reaches(waiting('CreateContainerConfigError', 'secret "extra" not found'));
    await create(secrets, 'extra', { stringData: { A: 'a' } });
    await live(1);
    const [{ env, volumes }] = nodes.pods(namespace);
    expect([env.BOTH, volumes]).toEqual(['a and $(MISSING)', { ca: { 'ca.crt': 'PEM' } }]);
  });

  test('bad images back off, can be deleted, and start once they are mended', async (context) => {
    const { namespace, ref, addPod, reaches, pod, goes, live } = await setUp(context);
    await addPod({ image: 'agent:bad' });
    await addPod({ image: 'agent:crash' }, 'crashing');
    await reaches({ phase: 'Pending', ...waiting('ImagePullBackOff') });
    await reaches({ phase: 'Running', ...waiting('CrashLoopBackOff') }, 'crashing');
    const crashing = await pod('crashing');
    expect(conditionOf(crashing, 'Ready').status).toBe('False');
    expect(crashing.status.containerStatuses[0].restartCount).toBeGreaterThan(0);
    await client.delete(pods, ref('crashing'));
    await goes('crashing');
    nodes.configure({ unpullableImages: [] }, namespace);
    await live(1);
  });

  test('a Pod is unschedulable until there is room and its selector matches', async (context) => {
    const { namespace, ref, addPod, reaches, pod, live } = await setUp(context, { capacity: 1 });
    await addPod({}, 'first');
    await live(1);
    await addPod({ nodeSelector: { pool: 'big' } });
    await reaches(unschedulable('selector'));
    nodes.configure({ nodeLabels: { pool: 'big' } }, namespace);
    await reaches(unschedulable('Insufficient cpu'));
    await client.delete(pods, ref('first'));
    await reaches({ phase: 'Running' });
    expect(conditionOf(await pod(), 'PodScheduled').status).toBe('True');
  });

  test('a Job gets a fresh Pod for each job, and a native sidecar does not hold it up', async (context) => {
    const { hcp, ref, create, template } = await setUp(context);
    const initContainers = [
      { name: 'prepare', image: 'prepare' },
      { ...helper, restartPolicy: 'Always' },
    ];
    const spec = { completions: 2, template: template({ env: SINGLE, restartPolicy: 'Never', initContainers }) };
    await create(jobs, 'job', { spec });
    const run = hcp.queueRun({ pool: 'prod' });
    await eventually(async () => expect(conditionOf(await client.get(jobs, ref('job')), 'Complete')).toBeDefined());
    expect(new Set(run.jobs.map(({ agentName }) => agentName)).size).toBe(2);
  });

  test('an ordinary sidecar keeps a Pod running after its agent has exited', async (context) => {
    const { hcp, create, template, reaches } = await setUp(context);
    const { spec } = template({ env: SINGLE, restartPolicy: 'Never' });
    await create(pods, 'agent', { spec: { ...spec, containers: [...spec.containers, helper] } });
    hcp.queueRun({ pool: 'prod', planOnly: true });
    await reaches({
      phase: 'Running',
      containerStatuses: [{ state: { terminated: { exitCode: 0 } } }, { ready: true }],
    });
  });

  test('a Job fails when its agent is refused, and goes when deleted before it is scheduled', async (context) => {
    const { hcp, namespace, ref, create, template } = await setUp(context);
    hcp.revokeToken(hcp.tokens()[0].id);
    await create(jobs, 'refused', { spec: { backoffLimit: 0, template: template({ restartPolicy: 'Never' }) } });
    await create(jobs, 'stuck', { spec: { template: template({ restartPolicy: 'Never', nodeSelector: { a: 'b' } }) } });
    await eventually(async () => expect(conditionOf(await client.get(jobs, ref('refused')), 'Failed')).toBeDefined());
    await client.delete(jobs, ref('stuck'), { propagationPolicy: 'Foreground' });
    await eventually(async () => expect(await client.get(jobs, ref('stuck'))).toBeUndefined());
    expect((await client.list(pods, { namespace })).items).toMatchObject([{ status: { phase: 'Failed' } }]);
  });

  test('a disruption budget lets one ready Pod be evicted and protects the last', async (context) => {
    const { ref, create, addPod, goes } = await setUp(context);
    await Promise.all([addPod({}, 'first'), addPod({}, 'last')]);
    await create(disruptionBudgets, 'budget', { spec: { minAvailable: 1, selector: { matchLabels: MANAGED } } });
    await eventually(async () =>
      expect((await client.get(disruptionBudgets, ref('budget'))).status.disruptionsAllowed).toBe(1),
    );
    const evict = (name) =>
      client.request('POST', pathOf(pods, ref(name), 'eviction'), {
        body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: ref(name) },
      });
    await evict('first');
    await goes('first');
    await expect(evict('last')).rejects.toMatchObject({ status: 429 });
  });

  test('with egress blocked a Pod is ready and its agent does not register', async (context) => {
    const { hcp, namespace, addPod, reaches, live } = await setUp(context, { egressBlocked: true });
    await addPod();
    await reaches({ containerStatuses: [{ ready: true }] });
    expect(hcp.agents()).toEqual([]);
    nodes.configure({ egressBlocked: false }, namespace);
    await live(1);
    nodes.configure({ egressBlocked: true }, namespace);
    expect([hcp.liveAgents(), hcp.agents()[0].status]).toEqual([[], 'idle']);
  });

  test('the Pods of a killed node vanish and are replaced, while their records stay', async (context) => {
    const { hcp, namespace, deploy, live, goes } = await setUp(context);
    await deploy(2);
    await live(2);
    const victims = hcp.agents().map(({ name }) => name);
    await nodes.killNode(namespace);
    await Promise.all(victims.map(goes));
    await live(2);
    expect(hcp.agents().map(({ status }) => status)).toEqual(['idle', 'idle', 'idle', 'idle']);
  });

  test('a dark region writes nothing, and restarts its agents when it comes back', async (context) => {
    const { hcp, namespace, addPod, reaches, pod, live } = await setUp(context);
    await addPod();
    await reaches({ phase: 'Running' });
    const before = await pod();
    nodes.goDark(namespace);
    const late = await addPod({}, 'late');
    await consistently(async () => expect([await pod(), await pod('late')]).toEqual([before, late]), 500);
    expect(hcp.liveAgents()).toEqual([]);
    nodes.comeBack(namespace);
    await live(2);
    await reaches({ containerStatuses: [{ ready: true, restartCount: 1 }] });
  });
});
