import { describe, expect } from 'vitest';
import { ROTATE, TAKE_OVER } from '../../apis/names';
import { configMaps, deployments, disruptionBudgets, secrets } from '../../src/provider/kube/objects';
import { ANNOTATION } from '../../src/provider/marks';
import { clientFor } from '../../src/sandbox/clusters/cluster';
import { expectAgents, expectCondition, expectEvent, expectNothingLeft } from '../support/expectations';
import { consistently, eventually, useSandbox } from '../support/harness';

const test = useSandbox({ controlPlanes: ['hub', 'spare'] });

/** Longer than the first two retries of a resource that is in conflict. */
const WATCH_MS = 3_500;

async function idOf({ plane }) {
  const ref = { name: 'tfagents-control-plane', namespace: 'crossplane-system' };
  return (await plane.client.get(configMaps, ref)).data.id;
}

/** The provider's objects in cluster `a`. */
async function workloads(s) {
  const lists = await Promise.all([deployments, secrets, disruptionBudgets].map((type) => s.cluster('a').list(type)));
  return lists.flat().map(({ metadata }) => metadata);
}

async function owners(s) {
  return [...new Set((await workloads(s)).map(({ annotations }) => annotations[ANNOTATION.controlPlane]))];
}

async function expectRunBy(s, tenant, fleet) {
  const id = await idOf(tenant);
  await eventually(async () => expect(await owners(s)).toEqual([id]));
  await fleet.ready();
  await expectCondition(fleet, 'Degraded', 'False');
}

async function expectConflictWith(tenant, fleet, more = '') {
  const advice = new RegExp(`${TAKE_OVER}: "${await idOf(tenant)}"${more}`);
  await eventually(async () =>
    expect(await fleet.condition('Degraded')).toMatchObject({
      status: 'True',
      reason: 'Conflict',
      message: expect.stringMatching(advice),
    }),
  );
}

/** What would differ had an agent restarted, or a token or pool been made or removed. */
function identities({ hcp }) {
  const ids = (records) => records.map(({ id }) => id);
  return { pools: ids(hcp.pools()), tokens: ids(hcp.allTokens()), valid: ids(hcp.tokens()), agents: ids(hcp.agents()) };
}

/** Two agents in cluster `a`, run by the hub. */
async function running(scenario, management) {
  const s = await scenario({ clusters: ['a'] });
  const spec = { pool: { management, organizationScoped: true }, replicas: 2, clusters: [{ name: 'a' }] };
  const first = await s.fleet('prod', spec);
  await first.ready();
  await expectAgents(s, { a: 2 });
  s.monitor.armPodCeiling(3);
  return { s, spec, first, spare: s.on('spare'), disarmFloor: s.monitor.armFloor(2) };
}

describe.concurrent('a control plane', () => {
  for (const management of ['Create', 'Adopt']) {
    test(`reports Conflict over another's fleet, with the take-over value, and changes nothing (${management})`, async ({
      scenario,
    }) => {
      const { s, spec, first, spare } = await running(scenario, management);
      const state = async () =>
        (await workloads(s)).map(({ uid, generation, annotations }) => ({ uid, generation, annotations }));
      const before = await state();
      s.monitor.armQuiet();

      const second = await spare.fleet('prod', {
        ...spec,
        replicas: 5,
        pool: { management, organizationScoped: false },
      });
      await expectConflictWith(s, second);
      const refused = await second.child(management === 'Create' ? 'pool' : 'agents-a');
      await eventually(async () =>
        expect(await refused.condition('Ready')).toMatchObject({ status: 'False', reason: 'Conflict' }),
      );
      await second.annotate({ [TAKE_OVER]: '0123456789ab' });
      await consistently(async () => expect(await state()).toEqual(before), WATCH_MS);

      await second.delete();
      await second.gone();
      await eventually(async () => (await spare.objects()).every(({ kind }) => !kind.includes('Agent')));
      expect(await state()).toEqual(before);
      await expectRunBy(s, s, first);
    });

    test(`takes a fleet over with no restart, and the old claim can then be deleted (${management})`, async ({
      scenario,
    }) => {
      const { s, spec, first, spare, disarmFloor } = await running(scenario, management);
      const job = s.hcp.queueHiddenWork('prod', Infinity);
      await eventually(() => job.startedAt !== undefined);
      const before = identities(s);

      const second = await spare.fleet('prod', spec, { annotations: { [TAKE_OVER]: await idOf(s) } });
      await expectRunBy(s, spare, second);
      await expectConflictWith(spare, first);
      const oldToken = await first.child('token-a');
      await first.delete();
      await expectEvent(oldToken, 'TokenHandedOver');
      await eventually(async () => (await s.objects()).every(({ kind }) => !kind.includes('Agent')));
      await expectRunBy(s, spare, second);
      expect(identities(s)).toEqual(before);

      s.hcp.finishJob(job);
      disarmFloor();
      await second.delete();
      await expectNothingLeft(s);
      await eventually(() => expect(s.hcp.pools()).toHaveLength(management === 'Create' ? 0 : 1));
    });
  }

  test('does not fight over a fleet when both claims keep a take-over annotation', async ({ scenario }) => {
    const { s, spec, first, spare } = await running(scenario, 'Adopt');
    const before = identities(s);
    const [hubId, spareId] = [await idOf(s), await idOf(spare)];
    const second = await spare.fleet('prod', spec, { annotations: { [TAKE_OVER]: hubId } });
    await expectRunBy(s, spare, second);

    await first.annotate({ [TAKE_OVER]: spareId });
    await expectConflictWith(s, second, ', after first removing it');
    await consistently(async () => expect(await owners(s)).toContain(hubId), WATCH_MS);
    await expectRunBy(s, s, first);

    await second.annotate({ [TAKE_OVER]: null });
    await expectConflictWith(s, second, '(?!, after)');
    await second.annotate({ [TAKE_OVER]: hubId });
    await expectRunBy(s, spare, second);
    expect(identities(s)).toEqual(before);
  });

  test('keeps a cluster and its share while its short-lived kubeconfig is replaced', async ({ scenario }) => {
    const s = await scenario();
    const b = s.cluster('b');
    const spec = (replicas) => ({ replicas, clusters: [{ name: 'a' }, { name: 'b' }] });
    const fleet = await s.fleet('prod', spec(2));
    await expectAgents(s, { a: 1, b: 1 });
    s.monitor.armPodCeiling(1, { cluster: 'a' });
    s.monitor.armFloor(1, { cluster: 'b' });
    const healthy = async () =>
      expect((await fleet.get()).status.clusters).toMatchObject(
        [1, 1].map((desired) => ({ state: 'Healthy', desired })),
      );
    await eventually(healthy);

    for (let round = 0; round < 2; round++) {
      const expired = clientFor(b.kubeconfig);
      await b.replaceToken();
      await s.setKubeconfig('b', b.kubeconfig);
      await eventually(() =>
        expect(expired.list(secrets, { namespace: b.namespace })).rejects.toMatchObject({ status: 401 }),
      );
      await expired.close();
      // Only a watch tells the provider of this, and only the new token lets it repair it.
      const [budget] = await b.list(disruptionBudgets);
      await b.client.delete(disruptionBudgets, budget.metadata);
      await eventually(async () => expect(await b.list(disruptionBudgets)).toHaveLength(1));
      await healthy();
    }
    expect(s.hcp.agents()).toHaveLength(2);
  });
});

// This one comes last, because the hub does not survive it.
test('a control plane rebuilt from Git recovers a fleet, and revokes the tokens that nothing holds', async ({
  scenario,
}) => {
  const s = await scenario();
  const spec = { replicas: 2, clusters: [{ name: 'a' }, { name: 'b' }] };
  const fleet = await s.fleet('prod', spec);
  await expectAgents(s, { a: 1, b: 1 });
  const [survivor] = s.cluster('a').pods();
  const held = s.hcp.liveAgents().find(({ record }) => record.name === survivor.metadata.name).record.token;
  s.monitor.armFloor(1, { cluster: 'a' });

  // The hub dies together with cluster b, in the middle of a rotation whose new tokens it never saved.
  s.hcp.afterWrite = () => new Promise(() => {});
  await fleet.annotate({ [ROTATE]: 'now' });
  await eventually(() => s.hcp.tokens().length === 4);
  await s.plane.provider.kill();
  s.hcp.afterWrite = undefined;
  await s.cluster('b').lose('refusing');
  s.monitor.excuseCluster('b');

  const spare = s.on('spare');
  await spare.patchCluster('b', { lost: true });
  const rebuilt = await spare.fleet('prod', spec);
  await expectConflictWith(s, rebuilt);
  await rebuilt.annotate({ [TAKE_OVER]: await idOf(s) });
  await expectAgents(s, { a: 2, b: 0 });
  await eventually(() => expect(s.hcp.tokens().map(({ id }) => id)).toEqual([held.id]));
  expect(s.hcp.pools()).toHaveLength(1);
  expect(
    s
      .cluster('a')
      .pods()
      .map(({ metadata }) => metadata.uid),
  ).toContain(survivor.metadata.uid);
});
