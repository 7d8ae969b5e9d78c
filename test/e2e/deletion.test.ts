import { describe, expect } from 'vitest';
import { namespaces } from '../../src/sandbox/clusters/kinds';
import { inClusters, livePods, namesOf, quick, runningFleet, servingPods, startApply } from '../support/changes';
import { expectAgents, expectCondition, expectEvent, expectNothingLeft } from '../support/expectations';
import { consistently, eventually, namespacedFleets, useSandbox } from '../support/harness';

const test = useSandbox();

const ONE_CLUSTER = quick({ clusters: ['a'] });
const SCOPES = namespacedFleets ? ['cluster', 'namespaced'] : ['cluster'];

/** A pool, a token and one agent, with no function. */
async function runningResources(s) {
  const pool = await s.managed('AgentPool', 'pool', { forProvider: { name: 'prod' } });
  const agentPoolIdRef = { name: pool.name };
  const token = await s.managed('AgentToken', 'token', { forProvider: { agentPoolIdRef } });
  const forProvider = { agentPoolIdRef, agentTokenRef: { name: token.name } };
  const agents = await s.managed('AgentDeployment', 'agents', { forProvider });
  await agents.ready();
  return { pool, token, agents, config: s.config };
}

describe.concurrent('deleting a namespace', () => {
  for (const configKind of ['ClusterProviderConfig', 'ProviderConfig']) {
    test.runIf(namespacedFleets)(
      `drains its fleet, revokes the tokens and ends (${configKind})`,
      async ({ scenario }) => {
        const s = await scenario(ONE_CLUSTER);
        const fleet = await runningFleet(s, {}, { scope: 'namespaced', configKind });
        const [agents, config] = [await fleet.child('agents-a'), await s.namespacedConfig(configKind)];
        const { run, finish } = await startApply(s);

        await s.plane.client.delete(namespaces, { name: s.namespace });
        if (configKind === 'ProviderConfig')
          await Promise.all([s.apiTokenSecret(config).gone(), s.kubeconfigSecret('a', config).gone()]);
        await expectCondition(agents, 'Ready', 'False', new RegExp(run.id));
        await finish();
        await expectNothingLeft(s);
        await eventually(async () => !(await s.plane.client.get(namespaces, { name: s.namespace })), {
          timeoutMs: 120_000,
        });
      },
    );
  }
});

describe.concurrent('a destroyed cluster', () => {
  test('holds up its own removal only, says so, and goes once it is marked lost', async ({ scenario }) => {
    const s = await scenario(quick());
    const fleet = await runningFleet(s);
    const [agents, token] = [await fleet.child('agents-b'), await fleet.child('token-b')];
    const [survivor] = servingPods(s, 'a');
    s.monitor.excuseCluster('b');
    await s.cluster('b').lose('refusing');
    await s.kubeconfigSecret('b').delete();

    await fleet.patch({ spec: { clusters: inClusters('a') } });
    await expectCondition(fleet, 'Degraded', 'True', /cluster "b": its deletion waits/);
    await expectAgents(s, { a: 2, b: 0 });
    expect(s.hcp.tokens()).toHaveLength(2);

    await s.patchCluster('b', { lost: true });
    await Promise.all([agents.gone(), token.gone()]);
    await expectEvent(agents, 'ClusterLost');
    await expectEvent(token, 'TokenRevoked', /its cluster is lost/);
    expect(s.hcp.tokens()).toEqual([survivor.agent.record.token]);
    expect(servingPods(s)).toContain(survivor);
    await expectCondition(fleet, 'Degraded', 'False');
  });
});

describe.concurrent('a fleet that is deleted and applied again in mid-drain', () => {
  for (const scope of SCOPES) {
    test(`keeps its pool and its new agents, and the apply finishes (${scope})`, async ({ scenario }) => {
      const s = await scenario(ONE_CLUSTER);
      // A claim that is deleted in the foreground is still there, so only one deleted in the background can return early.
      const spec = scope === 'cluster' ? { compositeDeletePolicy: 'Background' } : {};
      const fleet = await runningFleet(s, spec, { scope });
      const earlier = await Promise.all(['agents-a', 'token-a', 'pool'].map((key) => fleet.child(key)));
      const { token: old, finish } = await startApply(s);
      await fleet.delete();
      await fleet.gone();
      await eventually(() => expect(servingPods(s)).toEqual([]));

      await runningFleet(s, spec, { scope });
      s.monitor.armFloor(2);
      await finish();
      for (const resource of earlier) await resource.gone();
      expect(s.hcp.pools()).toEqual([old.pool]);
      expect(s.hcp.tokens()).toEqual([servingPods(s)[0].agent.record.token]);
      expect(old.revokedAt).toBeDefined();
      await expectCondition(fleet, 'Degraded', 'False');
    });
  }

  test('in the foreground lasts until the drain ends, and can then be applied again', async ({ scenario }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    const { token: old, finish } = await startApply(s);
    await fleet.delete();
    await eventually(() => expect(servingPods(s)).toEqual([]));
    await s.fleet('prod', { replicas: 2, clusters: inClusters('a') });
    await finish();
    await fleet.gone();

    await runningFleet(s);
    expect(s.hcp.pools()).toEqual([old.pool]);
  });
});

describe.concurrent('deleting a claim', () => {
  test('names the run that it waits for, then revokes tokens, and keeps a pool that has a workspace', async ({
    scenario,
  }) => {
    const s = await scenario(ONE_CLUSTER);
    const fleet = await runningFleet(s);
    const [agents, token, pool] = await Promise.all(['agents-a', 'token-a', 'pool'].map((key) => fleet.child(key)));
    const { run, pod, finish } = await startApply(s);

    await fleet.delete();
    await expectCondition(
      agents,
      'Ready',
      'False',
      new RegExp(`^waiting for ${run.id} on agent ${pod.name} to finish$`),
    );
    await expectCondition(token, 'Ready', 'False', /stays valid while agents in cluster "a" have it/);
    await expectCondition(pool, 'Ready', 'False', /waiting for AgentDeployment/);
    await eventually(() => expect(livePods(s)).toEqual([pod]));
    await fleet.get();

    await finish();
    await expectNothingLeft(s);
    await expectEvent(pool, 'PoolKept', /workspaces still use it/);
    expect(s.hcp.pools()).toHaveLength(1);
  });

  for (const [management, left] of [
    ['Create', 0],
    ['Adopt', 1],
  ]) {
    test(`with no workspace attached ${left ? 'keeps' : 'deletes'} the pool under ${management}`, async ({
      scenario,
    }) => {
      const s = await scenario(ONE_CLUSTER);
      const fleet = await runningFleet(s, { replicas: 1, pool: { management } });
      await fleet.delete();
      await expectNothingLeft(s);
      expect(s.hcp.pools()).toHaveLength(left);
    });
  }

  for (const scope of SCOPES) {
    test(`with Orphan leaves all running, and applying it again takes all back with no restart (${scope})`, async ({
      scenario,
    }) => {
      const s = await scenario(ONE_CLUSTER);
      const fleet = await runningFleet(s, { deletionPolicy: 'Orphan' }, { scope });
      await eventually(async () => expect((await fleet.get()).status.deletionPolicy).toBe('Orphan'));
      const { finish } = await startApply(s);
      const before = namesOf(livePods(s));
      const disarm = [s.monitor.armFloor(2), s.monitor.armPodCeiling(2), s.monitor.armQuiet()];
      await fleet.delete();
      await eventually(async () => (await s.objects()).every(({ kind }) => !kind.includes('Agent')));

      await runningFleet(s, {}, { scope });
      await expectEvent(await fleet.child('agents-a'), 'Adopted');
      await consistently(() => expect(namesOf(servingPods(s))).toEqual(before), 2_000);
      await finish();

      for (const stop of disarm) stop();
      s.hcp.detachAll('prod');
      await fleet.delete();
      await expectNothingLeft(s);
      expect(s.hcp.pools()).toEqual([]);
    });
  }
});

describe.concurrent('managed resources with a busy agent', () => {
  const ORDERS = [
    ['agents', 'token', 'pool'],
    ['agents', 'pool', 'token'],
    ['token', 'agents', 'pool'],
    ['token', 'pool', 'agents'],
    ['pool', 'agents', 'token'],
    ['pool', 'token', 'agents'],
  ];
  for (const order of ORDERS) {
    test(`go as agents, token, pool when deleted as ${order.join(', ')}`, async ({ scenario }) => {
      const s = await scenario(ONE_CLUSTER);
      const resources = await runningResources(s);
      const { finish } = await startApply(s);
      s.hcp.detachAll('prod');
      for (const name of order) {
        await resources[name].delete();
        await expectCondition(resources[name], 'Ready', 'False', /waiting for|stays valid/);
      }
      await finish();
      await expectNothingLeft(s);
      expect(s.hcp.writes({ method: 'DELETE' }).map(({ path }) => path.split('/')[3])).toEqual([
        'authentication-tokens',
        'agent-pools',
      ]);
    });
  }

  test('keep their deleted config, and do without its Secrets, until a foreground deletion has drained', async ({
    scenario,
  }) => {
    const s = await scenario(ONE_CLUSTER);
    const { config, pool, token, agents } = await runningResources(s);
    const { run, finish } = await startApply(s);
    await config.delete();
    await expectCondition(config, 'Terminating', 'True', /still used by/);
    await Promise.all([s.apiTokenSecret().delete(), s.kubeconfigSecret('a').delete()]);
    for (const resource of [agents, token, pool]) await resource.delete({ propagationPolicy: 'Foreground' });

    await expectCondition(agents, 'Ready', 'False', new RegExp(run.id));
    await config.get();
    await finish();
    await config.gone();
    await expectNothingLeft(s);
  });
});
