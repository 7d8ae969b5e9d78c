import { expect } from 'vitest';
import { ROTATE } from '../../apis/names';
import { leases } from '../../src/provider/kube/objects';
import { Link } from '../../src/sandbox/clusters/link';
import { KubeProxy } from '../../bench/crashes/proxy';
import { consistently, eventually, useSandbox } from '../support/harness';

const test = useSandbox({ crossplane: false, provider: false });

const LEASE = { name: 'crossplane-leader-election-provider-tfagents', namespace: 'crossplane-system' };
const flags = ['--leader-election'];

const statusOf = async (replica, path) => (await fetch(replica.url + path)).status;
const leads = (replica) => replica.log().includes('Became the leader');

/** A replica whose writes to its control plane are listed. */
async function watchedReplica(plane, onTestFinished) {
  const writes = [];
  const proxy = await KubeProxy.start(plane.cluster, (write) => void writes.push(write));
  const replica = await plane.addProvider({ flags, kubeconfig: proxy.reroute(plane.providerKubeconfig()) });
  onTestFinished(async () => {
    await replica.stop();
    proxy.stop();
  });
  return Object.assign(replica, { writes });
}

/** A token that is ready. Rotating it shows that some replica is at work. */
async function readyToken(s) {
  const pool = await s.managed('AgentPool', 'pool', { forProvider: { name: 'prod' } });
  const token = await s.managed('AgentToken', 'token', {
    forProvider: { agentPoolIdRef: { name: pool.name } },
    writeConnectionSecretToRef: { name: 'token', namespace: s.namespace },
  });
  await token.ready();
  return token;
}

function expectTokensMade({ hcp }, count) {
  return eventually(() => expect([hcp.allTokens().length, hcp.tokens().length]).toEqual([count, 1]));
}

test('a replica that cannot reach its control plane yet is alive but not ready', async ({
  sandbox,
  onTestFinished,
}) => {
  const plane = sandbox.controlPlane();
  const link = await Link.start(plane.cluster.url);
  const replica = await plane.addProvider(false);
  onTestFinished(() => replica.kill().then(() => link.stop()));
  await link.blackHole();
  replica.launch({ flags, kubeconfig: plane.providerKubeconfig(link.url) });
  await eventually(async () => expect(await statusOf(replica, '/healthz')).toBe(200));
  expect(await statusOf(replica, '/readyz')).toBe(503);
});

test('of two ready replicas only one works, and on SIGTERM it frees the Lease for the other', async ({
  scenario,
  onTestFinished,
}) => {
  const s = await scenario({ clusters: [] });
  const leader = await watchedReplica(s.plane, onTestFinished);
  await eventually(() => leads(leader));
  const standby = await watchedReplica(s.plane, onTestFinished);
  const token = await readyToken(s);
  for (const replica of [leader, standby])
    for (const path of ['/healthz', '/readyz']) expect(await statusOf(replica, path)).toBe(200);
  expect(standby.writes).toEqual([]);

  // Paused, the standby cannot take the Lease before the test has seen that nobody needs to wait for it.
  standby.pause();
  expect(await leader.stop()).toBe(0);
  expect((await s.plane.client.get(leases, LEASE)).spec.holderIdentity).toBe('');
  standby.resume();
  await token.annotate({ [ROTATE]: 'now' });
  await expectTokensMade(s, 2);
  expect(leads(standby)).toBe(true);
});

test('a leader that was paused and lost its Lease writes nothing more', async ({ scenario, onTestFinished }) => {
  const s = await scenario({ clusters: [] });
  const leader = await watchedReplica(s.plane, onTestFinished);
  const token = await readyToken(s);
  const standby = await watchedReplica(s.plane, onTestFinished);

  // It is paused in the middle of a rotation, with the new token's value on its way and more writes to make.
  s.hcp.afterWrite = () => {
    s.hcp.afterWrite = undefined;
    leader.pause();
  };
  await token.annotate({ [ROTATE]: 'now' });
  await eventually(() => leads(standby), { timeoutMs: 120_000 });
  await expectTokensMade(s, 3);
  await standby.stop();

  const written = leader.writes.length;
  s.monitor.armQuiet();
  leader.resume();
  expect(await leader.exited).toBe(1);
  await consistently(() => expect(leader.writes.slice(written)).toEqual([]), 500);
});
