import { EventEmitter, on } from 'node:events';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { encodeSecretData } from '../../../src/provider/kube/objects';
import { eventually } from '../../../src/sandbox/clusters/wait';
import { Simulator } from '../../../src/sandbox/hcp/simulator';
import { Monitor } from '../../../src/sandbox/monitor/monitor';
import { Nodes } from '../../../src/sandbox/nodes/nodes';
import { agentPodSpec, MANAGED } from './agent-pods';
import { callApi, postPool, postToken } from './api-calls';

const namespace = 'agents';

/** Just enough of a client to feed the nodes by hand. Their writes are tested against a real API server. */
function scriptedClient() {
  const changes = new EventEmitter();
  const stored = new Map();
  let version = 0;
  const accept = async () => ({});
  return {
    stored,
    apply: accept,
    request: accept,
    delete: accept,
    get: async (_type, { name }) => stored.get(name),
    list: async () => ({ items: [], resourceVersion: '0' }),
    async *watch({ kind }, _selection, { signal, onOpen }) {
      const events = on(changes, kind, { signal });
      onOpen();
      for await (const [event] of events) yield event;
    },
    async send(kind, { metadata, ...rest }, type = 'MODIFIED') {
      const identity = { namespace, uid: metadata.name, resourceVersion: String(++version) };
      const object = { ...rest, metadata: { labels: MANAGED, ...metadata, ...identity } };
      stored.set(metadata.name, type === 'DELETED' ? undefined : object);
      changes.emit(kind, { type, object });
      await new Promise(setImmediate);
    },
  };
}

let hcp, client, nodes, monitor, token;

beforeEach(async () => {
  hcp = await Simulator.start({ switches: { pickupLag: { ms: 0 }, runStates: { transientMs: 0 } } });
  client = scriptedClient();
  nodes = await Nodes.start(client, { cluster: 'a', startupMs: 0 });
  monitor = new Monitor(hcp, [{ nodes, namespace }]);
  await postToken(hcp, (await postPool(hcp, 'prod')).data.id);
  [token] = hcp.tokens();
  await putSecret({ name: 'token' }, { token: token.secret });
});
afterEach(async () => {
  monitor.stop();
  await nodes.stop();
  await hcp.close();
});

const checks = () => monitor.violations().map(({ check }) => check);
const remove = (path) => callApi(hcp, 'DELETE', path);
const revoke = () => remove(`/authentication-tokens/${token.id}`);
const putSecret = (metadata, values) => client.send('Secret', { metadata, data: encodeSecretData(values) });

async function startPod(name, spec = {}, metadata = {}) {
  await client.send('Pod', { metadata: { name, ...metadata }, spec: agentPodSpec(hcp, spec) });
  return nodes.pods(namespace).find((pod) => pod.name === name);
}

function deletePod({ object }, deletionGracePeriodSeconds = 3_600) {
  const deletion = { deletionTimestamp: new Date().toISOString(), deletionGracePeriodSeconds };
  return client.send('Pod', { ...object, metadata: { ...object.metadata, ...deletion } });
}

async function busyPod() {
  const pod = await startPod('busy');
  const run = hcp.queueRun({ pool: 'prod', planMs: 0, hold: 'apply' });
  await eventually(() => expect(run.status).toBe('applying'));
  return { pod, run };
}

describe('always', () => {
  test('draining, then revoking, then deleting the pool is clean and leaves nothing', async () => {
    const { pod, run } = await busyPod();
    await deletePod(pod);
    hcp.finishRun(run);
    expect(monitor.leftovers()).toEqual([{ id: token.id, description: 'ours', pool: 'prod' }]);
    await revoke();
    await remove(`/agents/${pod.agent.record.id}`);
    hcp.detachAll('prod');
    await remove(`/agent-pools/${token.pool.id}`);
    await monitor.settled();
    expect([monitor.violations(), monitor.leftovers(), hcp.pools(), hcp.agents()]).toEqual([[], [], [], []]);
  });

  test('killing a busy Pod is caught', async () => {
    await deletePod((await busyPod()).pod, 0);
    expect(() => monitor.assertClean()).toThrow(/interrupted-run: the apply of run-.* "busy" .*force-deleted/);
  });

  test.each([
    ['killing a node', () => nodes.killNode(namespace)],
    ['a region going dark', () => nodes.goDark(namespace)],
    ['revoking a token by hand', () => hcp.revokeToken(token.id)],
  ])("%s is the test's own fault", async (_name, fault) => {
    await busyPod();
    await fault();
    expect([hcp.interruptions().length, checks()]).toEqual([1, []]);
  });

  test.each([
    ['token', () => monitor.excuseToken(token.id)],
    ['cluster', () => monitor.excuseCluster('a')],
    ['Pod', () => monitor.excusePod('busy')],
  ])('revoking a token in use is caught until its %s is excused', async (_name, excuse) => {
    await busyPod();
    await revoke();
    monitor.excuseCluster('b');
    expect(checks()).toEqual(['interrupted-run', 'early-revocation']);
    excuse();
    expect(checks()).toEqual([]);
  });

  test('a Pod that has not started holds its token too, unless it is gone already', async () => {
    await startPod('pending', { image: 'bad' });
    await startPod('vanished', { image: 'bad' });
    client.stored.delete('vanished');
    await revoke();
    await monitor.settled();
    expect(monitor.violations()).toMatchObject([{ message: expect.stringContaining('Pod "pending"') }]);
  });

  test("removing someone else's token, agent record or pool is caught", async () => {
    const pool = hcp.addPool('theirs');
    const vm = hcp.addVmAgent({ pool: 'theirs' });
    vm.terminate();
    await remove(`/agents/${vm.record.id}`);
    await remove(`/agent-pools/${pool.id}`);
    expect(checks()).toEqual(['foreign-removed', 'foreign-removed', 'foreign-removed']);
  });

  test('a pool beyond those expected is caught', async () => {
    await postPool(hcp, 'theirs', { token: hcp.addApiToken({ foreign: true }).secret });
    monitor.expectPools(2);
    await postPool(hcp, 'second');
    expect(checks()).toEqual([]);
    await postPool(hcp, 'third');
    expect(checks()).toEqual(['second-pool']);
  });

  test.each([
    ['a single-execution agent that is restarted', { env: [{ name: 'TFC_AGENT_SINGLE', value: 'true' }] }, {}],
    ["a Job's agent that does not exit", {}, { ownerReferences: [{ kind: 'Job' }] }],
  ])('a second job in one Pod is caught for %s', async (_name, spec, metadata) => {
    await startPod('reused', spec, metadata);
    const run = hcp.queueRun({ pool: 'prod', planMs: 0, applyMs: 0 });
    await eventually(() => expect(run.status).toBe('applied'));
    expect(checks()).toEqual(['reused-pod']);
  });

  test('a secret in scanned text is caught, plain or encoded, and is not repeated', () => {
    monitor.addSecret('the proxy password', 'hunter2');
    monitor.scan('a harmless log', `created ${token.id}`);
    monitor.scan('the log', `Bearer ${hcp.apiToken}`);
    monitor.scan('an event', btoa(token.secret));
    monitor.scan('the status', 'user:hunter2');
    expect(monitor.violations().map(({ message }) => message)).toEqual([
      'the log contains API token "default"',
      `an event contains agent token ${token.id}`,
      'the status contains the proxy password',
    ]);
  });

  test("the API token is caught in a Secret of ours and in a Pod's environment", async () => {
    await putSecret({ name: 'credentials', labels: {} }, { TFE_TOKEN: hcp.apiToken });
    expect(checks()).toEqual([]);
    await putSecret({ name: 'copy' }, { token: hcp.apiToken });
    await startPod('borrower', { envFrom: [{ secretRef: { name: 'credentials' } }] });
    expect(checks()).toEqual(['leak', 'leak']);
  });
});

describe('once armed', () => {
  test('a floor allows make before break, and catches break before make', async () => {
    const old = await startPod('old');
    hcp.addVmAgent({ pool: 'prod' });
    monitor.armFloor(1);
    const replacement = await startPod('new');
    await deletePod(old);
    expect(checks()).toEqual([]);
    await deletePod(replacement);
    expect(checks()).toEqual(['floor']);
  });

  test('ceilings leave out what is draining, and only the one on Pods counts those that wait', async () => {
    const { pod } = await busyPod();
    monitor.armAgentCeiling(1);
    const disarm = monitor.armPodCeiling(1);
    await deletePod(pod);
    await startPod('second');
    expect(checks()).toEqual([]);
    await startPod('pending', { image: 'bad' });
    disarm();
    await startPod('third');
    expect(monitor.violations().map(({ message }) => message)).toEqual([
      'Pods rose to 2, above 1',
      'live agents rose to 2, above 1',
    ]);
  });

  test('a quiet window allows reads and catches writes', async () => {
    const disarm = monitor.armQuiet();
    await callApi(hcp, 'GET', '/ping');
    await postToken(hcp, token.pool.id);
    disarm();
    await revoke();
    expect(checks()).toEqual(['quiet']);
  });
});
