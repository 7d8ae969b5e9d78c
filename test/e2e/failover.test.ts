import { describe, expect } from 'vitest';
import { agentTemplate, expectAgents, expectCondition } from '../support/expectations';
import { consistently, eventually, useSandbox } from '../support/harness';

const test = useSandbox();

const CLUSTERS = [{ name: 'a' }, { name: 'b' }];
const FIXED = { replicas: 4, clusters: CLUSTERS };
const HELD = { pool: 'prod', planOnly: true, hold: 'plan' };
const QUICK_HEARTBEAT = { switches: { heartbeat: { intervalMs: 4_000 } } };
/** A verdict or a return takes half a minute by design. */
const PATIENT_MS = 120_000;

const expectState = (fleet, state) =>
  eventually(async () => expect((await fleet.get()).status.clusters).toMatchObject([{}, { name: 'b', state }]), {
    timeoutMs: PATIENT_MS,
  });

describe.concurrent('failover', () => {
  test('a silent region is covered, and gets its share back only after it has done well', async ({ scenario }) => {
    const s = await scenario();
    const fleet = await s.fleet('prod', FIXED);
    await expectAgents(s, { a: 2, b: 2 });

    await s.cluster('b').lose();
    await expectAgents(s, { a: 4, b: 0 });
    expect(s.hcp.agents().map(({ status }) => status)).toEqual(Array(6).fill('idle'));
    await expectCondition(fleet, 'Degraded', 'True', /cluster "b": cannot reach its API server/);
    expect(await fleet.condition('Ready')).toMatchObject({ status: 'True' });

    s.monitor.armFloor(4);
    await s.cluster('b').restore();
    await expectState(fleet, 'Recovering');
    expect(s.agentCounts().a).toBe(4);
    await expectAgents(s, { a: 2, b: 2 }, PATIENT_MS);
    await expectCondition(fleet, 'Degraded', 'False');
  });

  test('the agents of a cluster whose API server is down work on, and count again once they ping', async ({
    scenario,
  }) => {
    const s = await scenario({ hcp: QUICK_HEARTBEAT });
    const fleet = await s.fleet('prod', FIXED);
    await expectAgents(s, { a: 2, b: 2 });
    s.monitor.armFloor(4);

    s.cluster('b').link.cut();
    await expectState(fleet, 'Failing');
    await expectAgents(s, { a: 2, b: 2 }, PATIENT_MS);
    const runs = s.hcp.queueRuns(4, HELD);
    await eventually(() => runs.every(({ status }) => status === 'planning'));
    expect(await fleet.condition('Degraded')).toMatchObject({ status: 'True' });
  });

  test('what a full cluster cannot schedule is covered, and its Pods stay pending', async ({ scenario }) => {
    const s = await scenario({ clusters: { a: {}, b: { nodes: { capacity: 1 } } } });
    const fleet = await s.fleet('prod', { autoscaling: { maxReplicas: 20, spareReplicas: 0 }, clusters: CLUSTERS });
    const runs = s.hcp.queueRuns(6, HELD);
    await eventually(() => runs.every(({ status }) => status === 'planning'), { timeoutMs: PATIENT_MS });
    await expectCondition(fleet, 'Degraded', 'True', /cluster "b": its Pods cannot be scheduled/);
    await consistently(() => expect(s.podCounts()).toEqual({ a: 5, b: 3 }), 5_000);

    s.cluster('b').configure({ capacity: Infinity });
    await expectState(fleet, 'Recovering');
  });

  const DOOMED = {
    crash: [{ podTemplate: agentTemplate({ image: 'crash' }) }, {}, /crash or are refused/],
    'have no image': [{ podTemplate: agentTemplate({ image: 'bad' }) }, {}, /cannot pull image/],
    'run but never register': [{}, { egressBlocked: true }, /do not register/],
  };
  for (const [failure, [share, nodes, message]] of Object.entries(DOOMED)) {
    test(`a cluster whose Pods ${failure} is covered, and keeps one as a probe`, async ({ scenario }) => {
      const s = await scenario({ clusters: { a: {}, b: { nodes } } });
      const fleet = await s.fleet('prod', { replicas: 4, clusters: [{ name: 'a' }, { name: 'b', ...share }] });
      await expectAgents(s, { a: 4, b: 0 }, PATIENT_MS);
      await expectCondition(fleet, 'Degraded', 'True', new RegExp(`cluster "b".*${message.source}`));

      s.hcp.queueRuns(4, HELD);
      await eventually(() => expect(s.podCounts()).toEqual({ a: 4, b: 1 }));
      await consistently(() => expect(s.podCounts()).toEqual({ a: 4, b: 1 }), 5_000);
      await expectState(fleet, 'Failing');
    });
  }

  for (const refusedAgent of ['exits', 'retries']) {
    test(`our dead agents' licence slots are freed, and nobody else's (a refused agent ${refusedAgent})`, async ({
      scenario,
    }) => {
      const switches = { agentLimit: { max: 4, refusedAgent }, heartbeat: { intervalMs: 4_000 } };
      const s = await scenario({ clusters: ['a'], config: { maxAgents: 4 }, hcp: { switches } });
      const fleet = await s.fleet('prod', { replicas: 3, clusters: [{ name: 'a' }] });
      await expectAgents(s, { a: 3 });
      const vm = s.hcp.addVmAgent({ pool: 'prod' });
      vm.kill();

      const a = s.cluster('a');
      await a.nodes.killNode(a.namespace);
      await expectCondition(fleet, 'Degraded', 'True', /licence slot.*maxAgents/);
      expect(await fleet.condition('Degraded')).toMatchObject({ reason: 'AgentLimitReached' });

      s.hcp.setSwitches({ heartbeat: { unknownAfterMs: 8_000 } });
      await expectAgents(s, { a: 3 }, PATIENT_MS);
      await eventually(() => expect(s.hcp.agents().filter(({ status }) => status === 'unknown')).toEqual([vm.record]));
    });
  }
});
