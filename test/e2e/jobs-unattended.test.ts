import { describe, expect } from 'vitest';
import { isDeleting, jobs, pods } from '../../src/provider/kube/objects';
import { agentTemplate, expectAgents, expectNothingLeft } from '../support/expectations';
import { consistently, eventually, useSandbox } from '../support/harness';
import { applied, expectNoJobs, hold, jobFleet, QUICK, release } from '../support/jobs';

const test = useSandbox();

describe('Job mode, when the provider goes away', () => {
  test('finishes busy Jobs through a new image and a restart, and gives later Jobs the new image', async ({
    scenario,
  }) => {
    const s = await scenario({ ...QUICK, clusters: ['a'] });
    const a = s.cluster('a');
    s.monitor.armPodCeiling(5);
    const fleet = await jobFleet(s, { maxReplicas: 4 });
    const runs = await hold(s, 3);
    const busy = runs.map((run) => run.jobs[0].agentName);
    const imageOf = (name) => a.pods().find(({ metadata }) => metadata.name === name).spec.containers[0].image;

    await fleet.patch({ spec: { podTemplate: agentTemplate({ image: 'tfc-agent:next' }) } });
    await s.plane.provider.restart();
    await eventually(() => s.hcp.agents().length > 3);
    const staying = () => a.pods().flatMap((pod) => (isDeleting(pod) ? [] : pod.metadata.name));
    await eventually(() => expect(staying().sort()).toEqual(busy.toSorted()));
    const [later] = await hold(s, 1);
    expect(imageOf(later.jobs[0].agentName)).toBe('tfc-agent:next');
    expect(staying()).toEqual(expect.arrayContaining(busy));
    await release(s, [...runs, later]);
    await expectNoJobs(s);
  });

  test("keeps a cluster's minReplicas and a bare AgentDeployment's replicas serving, and tidies up on its return", async ({
    scenario,
  }) => {
    const switches = { ...QUICK.hcp.switches, agentRecords: { purgeDead: true } };
    const [s, bare] = await Promise.all([scenario({ hcp: { switches } }), scenario({ ...QUICK, clusters: ['a'] })]);
    s.monitor.armPodCeiling(1);
    bare.monitor.armPodCeiling(2);
    const fleet = await jobFleet(s, {}, { clusters: [{ name: 'a' }, { name: 'b', minReplicas: 1 }] });
    const pool = await bare.managed('AgentPool', 'pool', { forProvider: { name: 'prod' } });
    const agentPoolIdRef = { name: pool.name };
    const token = await bare.managed('AgentToken', 'token', { forProvider: { agentPoolIdRef } });
    const agents = await bare.managed('AgentDeployment', 'agents', {
      forProvider: { cluster: 'a', agentPoolIdRef, agentTokenRef: { name: token.name }, mode: 'Job', replicas: 2 },
    });
    await agents.ready();
    await Promise.all([expectAgents(s, { a: 0, b: 1 }), expectAgents(bare, { a: 2 })]);

    await s.plane.provider.kill();
    try {
      await applied([s, bare].flatMap(({ hcp }) => hcp.queueRuns(2, { pool: 'prod' })));
      // With their records purged, Pods this short-lived look like crashes until a later one has registered.
      await eventually(() => expect(s.hcp.agents()).toHaveLength(5));
    } finally {
      await s.plane.provider.start();
    }

    await eventually(async () => expect(await s.cluster('b').list(pods)).toHaveLength(1));
    await consistently(async () => expect(await s.cluster('b').list(jobs)).toHaveLength(1), 2_000);
    await fleet.reaches('Degraded', 'False');
    await agents.patch({ spec: { replicas: 1 } }, 'scale');
    await eventually(async () => expect(await bare.cluster('a').list(pods)).toHaveLength(1));
    bare.hcp.detachAll('prod');
    await Promise.all([agents, token, pool].map((resource) => resource.delete()));
    await expectNothingLeft(bare);
  });
});
