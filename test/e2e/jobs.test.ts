import { describe, expect } from 'vitest';
import { ROTATE } from '../../apis/names';
import { isStanding } from '../../src/provider/deployment/stock';
import { pathOf } from '../../src/provider/kube/client';
import { deployments, isDeleting, jobs, pods } from '../../src/provider/kube/objects';
import { agentTemplate, expectAgents, expectCondition, expectNothingLeft } from '../support/expectations';
import { consistently, eventually, useSandbox } from '../support/harness';
import { applied, expectNoJobs, hold, jobFleet, podsStartedIn, QUICK, release } from '../support/jobs';

const test = useSandbox();
const ONE = { ...QUICK, clusters: ['a'] };

// The slowest come first, because only so many run at once.
describe.concurrent('a fleet in Job mode', () => {
  test('replaces and removes a Pod whose sidecar ignores its signal, and lets the sidecar see the run out', async ({
    scenario,
  }) => {
    const s = await scenario(ONE);
    const podTemplate = { spec: { containers: [{ name: 'proxy', image: 'stubborn' }] } };
    const fleet = await jobFleet(s, { maxReplicas: 1 }, { podTemplate });
    const [run] = await hold(s, 1, { planOnly: false });
    const [first] = s.cluster('a').nodes.pods(s.cluster('a').namespace);
    expect(first.containers.find(({ spec }) => spec.name === 'proxy').state).toHaveProperty('running');
    await release(s, [run]);
    expect(await fleet.condition('Degraded')).toMatchObject({ status: 'False' });
    await expectNoJobs(s, 120_000);
  });

  test('backs off while its agents crash, says so, and recovers unaided', async ({ scenario }) => {
    const s = await scenario({
      ...QUICK,
      clusters: { a: { nodes: { crashingImages: ['tfc-agent'], startupMs: 2_000 } } },
    });
    const started = podsStartedIn(s);
    const fleet = await jobFleet(s);
    const run = s.hcp.queueRun({ pool: 'prod', planOnly: true });
    await expectCondition(fleet, 'Degraded', 'True', /crash/);
    await consistently(() => expect(started.size).toBeLessThan(5), 5_000);
    s.cluster('a').configure({ crashingImages: [] });
    await applied([run]);
    await expectNoJobs(s);
  });

  test('moves the work of a lost cluster to the next priority', async ({ scenario }) => {
    const s = await scenario(QUICK);
    const fleet = await jobFleet(s, {}, { clusters: [{ name: 'a' }, { name: 'b', priority: 1 }] });
    const before = await hold(s, 2);
    expect(s.podCounts()).toEqual({ a: 2, b: 0 });
    await release(s, before);
    await s.cluster('a').lose('refusing');
    await hold(s, 3);
    expect(s.agentCounts()).toEqual({ a: 0, b: 3 });
    await expectCondition(fleet, 'Degraded', 'True', /cannot reach/);
  });

  test('gives 30 short runs a fresh Pod for each plan and apply, with no back-off', async ({ scenario }) => {
    const s = await scenario(QUICK);
    s.monitor.armPodCeiling(10);
    const fleet = await jobFleet(s, { maxReplicas: 10 });
    await applied(s.hcp.queueRuns(30, { pool: 'prod' }));
    expect(new Set(s.hcp.jobs().map(({ agentName }) => agentName)).size).toBe(60);
    expect(await fleet.condition('Degraded')).toMatchObject({ status: 'False' });
    await expectNoJobs(s);
    s.hcp.detachAll('prod');
    await fleet.delete();
    await expectNothingLeft(s);
  });

  test('gets back the slots of a failed Job, an evicted Pod and a Job deleted unseen', async ({ scenario }) => {
    const s = await scenario(ONE);
    const a = s.cluster('a');
    await jobFleet(s, { maxReplicas: 3 }, { evictionProtection: 'None' });
    const runs = await hold(s, 3);
    const [failed, evicted, deleted] = a.nodes.pods(a.namespace);
    const { name, namespace } = evicted.object.metadata;

    failed.agent.kill();
    await a.client.request('POST', `${pathOf(pods, { name, namespace })}/eviction`, {
      body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } },
    });
    a.link.cut();
    await a.client.delete(jobs, { name: deleted.object.metadata.ownerReferences[0].name, namespace });
    await release(
      s,
      runs.filter((run) => run.jobs[0].agentName !== failed.name),
    );
    await eventually(() => a.pods().length === 0);
    await a.link.restore();

    await release(s, await hold(s, 3));
    await expectNoJobs(s);
  });

  test('starts one Job for each run however slowly Pods start, split by weight', async ({ scenario }) => {
    const nodes = { startupMs: 10_000 };
    const s = await scenario({ ...QUICK, clusters: { a: { nodes }, b: { nodes } } });
    const started = podsStartedIn(s);
    await jobFleet(s, { scaleDownDelay: '30s' }, { clusters: [{ name: 'a', weight: 2 }, { name: 'b' }] });
    await expectNoJobs(s);
    const runs = await hold(s, 6);
    expect(s.podCounts()).toEqual({ a: 4, b: 2 });
    await release(s, runs);
    await expectNoJobs(s);
    expect(started.size).toBe(6);
  });

  test('starts the Pod for an apply when the run is confirmed, and none while it waits for a person', async ({
    scenario,
  }) => {
    const s = await scenario(ONE);
    await jobFleet(s);
    const run = s.hcp.queueRun({ pool: 'prod', restIn: 'planned' });
    await eventually(() => run.status === 'planned');
    await expectNoJobs(s);
    // The run now stays in `confirmed`, so its apply is not queued yet.
    s.hcp.setSwitches({ runStates: { transientMs: 600_000 } });
    s.hcp.confirmRun(run);
    await expectAgents(s, { a: 1 });
    expect(run.status).toBe('confirmed');
  });

  test('removes the pending Jobs of cancelled runs', async ({ scenario }) => {
    const s = await scenario({ ...QUICK, clusters: { a: { nodes: { capacity: 0 } } } });
    s.monitor.armPodCeiling(10);
    await jobFleet(s);
    const runs = s.hcp.queueRuns(10, { pool: 'prod' });
    await eventually(() => expect(s.podCounts()).toEqual({ a: 10 }));
    for (const run of runs) s.hcp.cancelRun(run);
    await expectNoJobs(s);
  });

  for (const [server, switches] of Object.entries({
    'agents exit with an error after a job': { exitCodes: { singleJob: 1, signal: 143 } },
    'the server forgets agents that have exited': { agentRecords: { purgeDead: true } },
  })) {
    test(`takes no finished run for a failure when ${server}`, async ({ scenario }) => {
      const s = await scenario({ ...ONE, hcp: { switches } });
      s.monitor.armPodCeiling(4);
      const fleet = await jobFleet(s, { maxReplicas: 4 });
      await applied(s.hcp.queueRuns(4, { pool: 'prod', planMs: 2_000, applyMs: 2_000 }));
      await expectNoJobs(s);
      expect(await fleet.condition('Degraded')).toMatchObject({ status: 'False' });
    });
  }

  test('lets an idle agent finish a job that it takes as it is reaped', async ({ scenario }) => {
    const s = await scenario({ ...ONE, hcp: { switches: { draining: 'racesSignal', pickupLag: { ms: 600_000 } } } });
    const fleet = await jobFleet(s, { spareReplicas: 1 });
    await expectAgents(s, { a: 1 });
    const job = s.hcp.queueHiddenWork('prod', Infinity);
    await fleet.patch({ spec: { autoscaling: { spareReplicas: 0 } } });
    await eventually(() => job.startedAt !== undefined);
    await consistently(() => expect(s.cluster('a').pods().map(isDeleting)).toEqual([true]), 2_000);
    s.hcp.finishJob(job);
    await expectNoJobs(s);
    expect(job.outcome).toBe('finished');
  });

  for (const [from, to] of [
    ['Deployment', 'Job'],
    ['Job', 'Deployment'],
  ]) {
    test(`changes from ${from} to ${to} mode under busy agents, and interrupts none`, async ({ scenario }) => {
      const s = await scenario(ONE);
      const a = s.cluster('a');
      const fleet = await jobFleet(s, { maxReplicas: 3, spareReplicas: 1 }, { mode: from });
      const runs = await hold(s, 2);
      await expectAgents(s, { a: 3 });
      s.monitor.armAgentCeiling(4);
      const disarm = s.monitor.armFloor(3, { includeDraining: true });
      const isNew = ({ single }) => single === (to === 'Job');

      await fleet.patch({ spec: { mode: to } });
      await eventually(
        () =>
          s.hcp.liveAgents().some(isNew) &&
          s.hcp.liveAgents().every((agent) => isNew(agent) || agent.job !== undefined),
      );
      disarm();
      await release(s, runs);
      await eventually(async () => expect(await a.list(from === 'Job' ? jobs : deployments)).toEqual([]));
      await hold(s, 1);
      expect(s.hcp.liveAgents().every(isNew)).toBe(true);
    });
  }

  test('rotates the token of a standing Job once its run has ended', async ({ scenario }) => {
    const s = await scenario(ONE);
    const fleet = await jobFleet(s, { minReplicas: 1 });
    const runs = await hold(s, 1);
    const [old] = s.hcp.tokens();
    await fleet.annotate({ [ROTATE]: 'now' });
    await eventually(() => s.hcp.agents().some(({ token }) => token !== old));
    expect(s.hcp.tokens()).toContain(old);
    await release(s, runs);
    await eventually(() => old.revokedAt !== undefined);
    await expectAgents(s, { a: 1 });
    await eventually(async () => expect((await s.cluster('a').list(jobs)).map(isStanding)).toEqual([true]));
  });

  test('points a Deployment with TFC_AGENT_SINGLE to Job mode', async ({ scenario }) => {
    const s = await scenario(ONE);
    const podTemplate = agentTemplate({ env: [{ name: 'TFC_AGENT_SINGLE', value: 'true' }] });
    await expectCondition(await s.fleet('prod', { podTemplate }), 'Degraded', 'True', /mode: Job/);
    expect(s.podCounts()).toEqual({ a: 0 });
  });
});
