import { describe, expect } from 'vitest';
import { REVOKE, ROTATE } from '../../apis/names';
import { secrets, secretText } from '../../src/provider/kube/objects';
import { livePods, namesOf, quick, runningFleet, servingPods, startApply } from '../support/changes';
import { agentTemplate, expectCondition, expectEvent, expectNothingLeft } from '../support/expectations';
import { consistently, eventually, useSandbox } from '../support/harness';

const test = useSandbox();

/** Agents notice a revocation at their next ping. */
const ONE_CLUSTER = quick({ clusters: ['a'], switches: { heartbeat: { intervalMs: 1_000 } } });
const EVERY_SECOND = { 'crossplane.io/poll-interval': '1s' };
const BAD_IMAGE = { podTemplate: agentTemplate({ image: 'agent:bad' }) };

const tokensOf = (pods) => pods.map(({ agent }) => agent.record.token);
const valueIn = async (secret) => secretText(await secret.find(), 'token');
const ledgerOf = async (s, token) =>
  s.secret(`tfagents-ledger-${(await token.get()).metadata.uid}`, 'crossplane-system');

/** Waits until `count` agents serve on the pool's only token, which is not `old`. */
function expectReplaced(s, old, count) {
  return eventually(() => {
    expect(s.hcp.tokens().map(({ id }) => id === old.id)).toEqual([false]);
    expect(tokensOf(servingPods(s))).toEqual(Array(count).fill(s.hcp.tokens()[0]));
    return s.hcp.tokens()[0];
  });
}

/** An AgentToken by itself, in someone else's pool. */
async function loneToken(s, annotations) {
  const spec = {
    forProvider: { agentPoolId: (s.hcp.pool('prod') ?? s.hcp.addPool('prod')).id },
    writeConnectionSecretToRef: { name: 'vm-token', namespace: s.namespace },
  };
  return s.managed('AgentToken', 'vms', spec, { annotations });
}

async function fleetWithVms(s, rotation) {
  const tokens = [{ name: 'vms', writeConnectionSecretToRef: { name: 'vm-token' }, rotation }];
  const fleet = await runningFleet(s, { replicas: 0, tokens });
  const value = await valueIn(s.secret('vm-token'));
  return {
    fleet,
    vm: s.hcp.addVmAgent({ token: value }),
    token: s.hcp.tokens().find(({ secret }) => secret === value),
  };
}

describe.concurrent("a cluster's token", () => {
  test('is rotated when its interval has passed, with no dip', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s, { replicas: 1 });
    const [first] = s.hcp.tokens();
    s.monitor.armFloor(1);
    await fleet.patch({ spec: { tokenRotation: { interval: '10s' } } });
    await eventually(() => first.revokedAt !== undefined);
    expect(s.hcp.allTokens()[1].createdAt - first.createdAt).toBeGreaterThanOrEqual(10_000);
    await expectEvent(await fleet.child('token-a'), 'TokenRotated', /interval has passed/);
  });

  test('that is rotated during an apply stays valid until that Pod has ended', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    const { token: old, finish } = await startApply(s);
    s.monitor.armFloor(2);

    await fleet.annotate({ [ROTATE]: 'once' });
    await eventually(() => !tokensOf(servingPods(s)).includes(old));
    expect((await fleet.composed())['token-a'].status.atProvider.retiring).toEqual([old.id]);
    await consistently(() => old.revokedAt === undefined, 6_000);
    await finish();
    const current = await expectReplaced(s, old, 2);
    await eventually(async () => expect((await fleet.get()).status.clusters).toMatchObject([{ tokenId: current.id }]));
    expect(s.hcp.allTokens()).toHaveLength(2);
  });

  test('is not rotated again while the last new one is unproven', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s, { replicas: 1 });
    const token = await fleet.child('token-a');
    s.monitor.armFloor(1);
    s.cluster('a').configure({ capacity: 1 });
    await fleet.annotate({ [ROTATE]: 'first' });
    await eventually(() => expect(livePods(s)).toHaveLength(2));

    await fleet.annotate({ [ROTATE]: 'second' });
    await eventually(async () => (await token.get()).metadata.annotations[ROTATE] === 'second');
    await consistently(() => expect(s.hcp.allTokens()).toHaveLength(2), 3_000);
    s.cluster('a').configure({ capacity: Infinity });
    await expectReplaced(s, await eventually(() => s.hcp.allTokens().length === 3 && s.hcp.allTokens()[1]), 1);
  });

  test('that leaked is revoked through the claim whatever runs on it, and no other is', async ({ scenario }) => {
    const s = await scenario({ ...ONE_CLUSTER, clusters: ['a', 'b'] });
    const fleet = await runningFleet(s);
    const { token: leaked, pod } = await startApply(s);
    const bystander = servingPods(s).find((other) => other !== pod);
    s.monitor.excuseToken(leaked.id);

    await fleet.annotate({ [REVOKE]: leaked.id });
    await eventually(() => leaked.revokedAt !== undefined && pod.ended && servingPods(s).length === 2);
    expect(servingPods(s)).toContain(bystander);
    expect(s.hcp.allTokens().filter(({ revokedAt }) => revokedAt)).toEqual([leaked]);
    expect(s.hcp.interruptions()).toHaveLength(1);
  });

  test('that leaks during a bad rollout is replaced under the old template', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    const [leaked] = s.hcp.tokens();
    s.monitor.excuseToken(leaked.id);
    await fleet.patch({ spec: BAD_IMAGE });
    await eventually(() => expect(livePods(s)).toHaveLength(3));
    await fleet.annotate({ [REVOKE]: leaked.id });
    await expectReplaced(s, leaked, 2);
  });

  test('that someone else revokes is replaced as soon as its agents stop', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    const token = await fleet.child('token-a');
    await token.annotate({ 'crossplane.io/poll-interval': '1h' });
    const [old] = s.hcp.tokens();
    s.hcp.revokeToken(old.id);
    await expectReplaced(s, old, 2);
    await expectEvent(token, 'TokenReplaced', new RegExp(old.id));
  });

  test('that someone else revokes while its successor is stuck in a bad rollout gives way to that', async ({
    scenario,
  }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s, { replicas: 1 });
    const [old] = s.hcp.tokens();
    await fleet.patch({ spec: BAD_IMAGE });
    await eventually(() => expect(livePods(s)).toHaveLength(2));
    await fleet.annotate({ [ROTATE]: 'once' });
    await eventually(() => expect(s.hcp.tokens()).toHaveLength(2));
    s.hcp.revokeToken(old.id);
    await expectReplaced(s, old, 1);
  });

  test('outlasts the loss of its ledger with no restart, and is still revoked in the end', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    const before = namesOf(livePods(s));
    const ledger = await ledgerOf(s, await fleet.child('token-a'));
    await ledger.get();
    await ledger.delete();
    await eventually(() => ledger.get());
    await consistently(() => expect([namesOf(livePods(s)), s.hcp.allTokens().length]).toEqual([before, 1]), 2_000);

    await fleet.delete();
    await expectNothingLeft(s);
    expect(await ledger.find()).toBeUndefined();
  });

  test('whose every copy is lost is replaced, and outlives the apply that runs on it', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    const { token: old, finish } = await startApply(s);
    const children = [await fleet.child('token-a'), await fleet.child('agents-a')];
    const pause = (value) => Promise.all(children.map((child) => child.annotate({ 'crossplane.io/paused': value })));
    await pause('true');
    for (const child of children) await expectCondition(child, 'Synced', 'False', /Paused/);
    const copy = (await s.cluster('a').list(secrets)).find(({ metadata }) =>
      metadata.name.startsWith('tfagents-token'),
    );
    await s.cluster('a').client.delete(secrets, copy.metadata);
    await (await ledgerOf(s, children[0])).delete();
    await pause(null);

    await eventually(() => servingPods(s).length === 2 && !tokensOf(servingPods(s)).includes(old));
    await finish();
    await expectReplaced(s, old, 2);
  });
});

describe.concurrent('a token for VM agents', () => {
  test('is published, and after a rotation lasts for its overlap and no longer', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const { fleet, vm, token: old } = await fleetWithVms(s, { overlap: '5s' });
    const secret = await s.secret('vm-token').get();
    expect(['address', 'agentPoolId'].map((key) => secretText(secret, key))).toEqual([s.hcp.address, old.pool.id]);
    await startApply(s);
    s.monitor.excuseToken(old.id);

    await fleet.annotate({ [ROTATE]: 'once' });
    await eventually(() => !vm.running);
    const value = await valueIn(s.secret('vm-token'));
    const current = s.hcp.tokens().find((token) => token.secret === value);
    expect(old.revokedAt - current.createdAt).toBeGreaterThanOrEqual(5_000);
  });

  test('with no rotation of its own is left alone by rotate', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const { fleet, token } = await fleetWithVms(s, undefined);
    const clusterToken = s.hcp.tokens().find((other) => other !== token);
    await fleet.annotate({ [ROTATE]: 'once' });
    await eventually(() => clusterToken.revokedAt !== undefined);
    expect([await valueIn(s.secret('vm-token')), token.revokedAt]).toEqual([token.secret, undefined]);
  });

  test('whose entry is removed is revoked only when no outside agent is busy', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const { fleet, token } = await fleetWithVms(s, undefined);
    const resource = await fleet.child('extra-token-vms');
    const { finish } = await startApply(s);
    await fleet.patch({ spec: { tokens: null } });
    await expectCondition(resource, 'Ready', 'False', /an agent outside Kubernetes is busy/);
    await finish();
    await resource.gone();
    expect(s.hcp.tokens()).not.toContain(token);
  });

  test('keeps its value when its Secret is deleted or edited, or its ledger is lost', async ({ scenario }) => {
    const s = await scenario({ clusters: [] });
    const resource = await loneToken(s);
    await resource.ready();
    const [secret, ledger] = [s.secret('vm-token'), await ledgerOf(s, resource)];
    const restored = () =>
      eventually(async () => expect([await valueIn(secret)]).toEqual(s.hcp.allTokens().map((t) => t.secret)));

    await ledger.delete();
    await eventually(() => ledger.get());
    await secret.delete();
    await restored();
    await secret.patch({ stringData: { token: 'edited' } });
    await restored();
  });

  test('that keeps being revoked is replaced with back-off, and status asks about the operator', async ({
    scenario,
  }) => {
    const s = await scenario({ clusters: [] });
    const resource = await loneToken(s, EVERY_SECOND);
    for (const count of [1, 2]) {
      await eventually(
        async () => (await valueIn(s.secret('vm-token'))) === (s.hcp.allTokens()[count - 1]?.secret ?? ''),
      );
      s.hcp.revokeToken(s.hcp.tokens()[0].id);
    }
    await expectCondition(resource, 'Synced', 'False', /keeps revoking our tokens.*operator/);
    const [, second, third] = await eventually(() => s.hcp.tokens().length === 1 && s.hcp.allTokens());
    expect(third.createdAt - second.createdAt).toBeGreaterThanOrEqual(10_000);
  });

  test('is imported by its ID with no value, and gets one by rotation while its agents go on', async ({ scenario }) => {
    const s = await scenario({ clusters: [] });
    const imported = s.hcp.addToken(s.hcp.addPool('prod').id);
    const vm = s.hcp.addVmAgent({ token: imported.secret });
    const resource = await loneToken(s, { 'crossplane.io/external-name': imported.id });
    expect((await resource.ready()).status.atProvider.id).toBe(imported.id);
    expect([await valueIn(s.secret('vm-token')), s.hcp.writes()]).toEqual([undefined, []]);

    await resource.annotate({ [ROTATE]: 'once' });
    await eventually(async () => expect((await resource.get()).status.atProvider.retiring).toEqual([imported.id]));
    expect([await valueIn(s.secret('vm-token')), vm.live]).toEqual([s.hcp.tokens()[1].secret, true]);
  });

  test('that names an unknown ID to import says so, and makes nothing', async ({ scenario }) => {
    const s = await scenario({ clusters: [] });
    const resource = await loneToken(s, { 'crossplane.io/external-name': 'at-unknown' });
    await expectCondition(resource, 'Synced', 'False', /has no token "at-unknown" to import/);
    expect(s.hcp.writes()).toEqual([]);
  });
});
