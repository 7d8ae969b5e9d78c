import { execFile } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect } from 'vitest';
import { findBinaries } from '../../src/sandbox/clusters/binaries';
import { expectAgents, expectCondition } from '../support/expectations';
import { consistently, eventually, useSandbox } from '../support/harness';

const test = useSandbox();

const AUTOSCALING = { maxReplicas: 20, spareReplicas: 0, scaleDownDelay: '2s' };
const CLUSTERS = [{ name: 'a' }, { name: 'b' }];
const HELD = { pool: 'prod', planOnly: true, hold: 'plan' };

async function readyFleet(s, autoscaling = {}, more = {}) {
  const fleet = await s.fleet('prod', {
    autoscaling: { ...AUTOSCALING, ...autoscaling },
    clusters: [{ name: 'a' }],
    ...more,
  });
  await fleet.ready();
  return fleet;
}

const expectStatus = (fleet, status) =>
  eventually(async () => expect((await fleet.get()).status).toMatchObject(status));
const allPlanning = (runs) => eventually(() => runs.every(({ status }) => status === 'planning'));

describe.concurrent('autoscaling', () => {
  test('failed readings never shrink a fleet, and status says that they are stale', async ({ scenario }) => {
    const s = await scenario({ clusters: ['a'] });
    const fleet = await readyFleet(s);
    const runs = s.hcp.queueRuns(3, HELD);
    await allPlanning(runs);

    const disarm = s.monitor.armFloor(3);
    let fault = s.hcp.injectFault({ path: '/runs', effect: 500 });
    await expectCondition(fleet, 'Degraded', 'True', /stale.*500/);
    for (const run of runs) s.hcp.finishRun(run);
    for (const effect of [429, 'drop', 'hang']) {
      fault.clear();
      fault = s.hcp.injectFault({ path: '/runs', effect });
      await eventually(() => fault.hits > 0);
    }
    await expectStatus(fleet, { demand: { busy: 0, desired: 3 } });

    disarm();
    fault.clear();
    await expectAgents(s, { a: 0 });
    await expectCondition(fleet, 'Degraded', 'False');
  });

  test('the agents outside the fleet are counted, and the rest is split by weight', async ({ scenario }) => {
    const s = await scenario();
    const fleet = await readyFleet(
      s,
      {},
      {
        clusters: [{ name: 'a', weight: 2 }, { name: 'b' }],
        tokens: [{ name: 'vms', writeConnectionSecretToRef: { name: 'vm-token' } }],
      },
    );
    const { data } = await eventually(() => s.secret('vm-token').get());
    for (let count = 0; count < 3; count++) s.hcp.addVmAgent({ token: atob(data.token) });
    await expectStatus(fleet, { demand: { external: 3 } });

    s.monitor.armPodCeiling(9);
    await allPlanning(s.hcp.queueRuns(12, HELD));
    expect([s.hcp.pools().length, s.podCounts()]).toEqual([1, { a: 6, b: 3 }]);
    await expectStatus(fleet, { demand: { waiting: 0, busy: 12, external: 3, desired: 9, limitedBy: '' } });
  });

  test('shrinking takes the idle agents, and one that takes a job with its SIGTERM finishes it', async ({
    scenario,
  }) => {
    const s = await scenario({ clusters: ['a'], hcp: { switches: { draining: 'racesSignal' } } });
    await readyFleet(s);
    const runs = s.hcp.queueRuns(5, HELD);
    await allPlanning(runs);
    expect(
      s
        .cluster('a')
        .pods()
        .map(({ spec }) => spec.terminationGracePeriodSeconds),
    ).toEqual(Array(5).fill(86_400));

    // From here on, a job is taken only in a race with the signal.
    s.hcp.setSwitches({ pickupLag: { ms: Infinity } });
    const late = s.hcp.queueHiddenWork('prod', Infinity);
    for (const run of runs.slice(2)) s.hcp.finishRun(run);
    await expectAgents(s, { a: 3 });
    const namesOf = (draining) =>
      s.hcp.liveAgents().flatMap((agent) => (agent.draining === draining ? agent.name : []));
    expect(namesOf(true)).toEqual([late.agentName]);
    expect(namesOf(false).sort()).toEqual(
      runs
        .slice(0, 2)
        .map(({ jobs }) => jobs[0].agentName)
        .sort(),
    );

    s.hcp.finishJob(late);
    await expectAgents(s, { a: 2 });
    expect(late.outcome).toBe('finished');
  });

  test('targetWorkspaces counts waiting runs by name, ID and wildcard, and maxReplicas says that it binds', async ({
    scenario,
  }) => {
    const s = await scenario({ clusters: ['a'], hcp: { switches: { pickupLag: { ms: Infinity } } } });
    const { id } = s.hcp.addWorkspace('data', { pool: 'prod' });
    const targetWorkspaces = [{ name: 'core' }, { id }, { wildcardName: 'app-*' }];
    const fleet = await readyFleet(s, { targetWorkspaces, maxReplicas: 4 });
    for (const workspace of ['core', 'data', 'app-web', 'core-2', 'my-app-web']) s.hcp.queueRun({ ...HELD, workspace });
    await expectStatus(fleet, { demand: { waiting: 3, desired: 3, limitedBy: '' } });
    await expectAgents(s, { a: 3 });

    s.hcp.queueRuns(3, { ...HELD, workspace: 'app-db' });
    await expectStatus(fleet, { demand: { waiting: 6, desired: 4, limitedBy: 'maxReplicas' } });
  });

  test('of two autoscalers on one pool the older scales, and the other reports a conflict', async ({ scenario }) => {
    const s = await scenario();
    await readyFleet(s);
    const second = await s.fleet('second', {
      pool: { name: 'prod', management: 'Join' },
      autoscaling: AUTOSCALING,
      clusters: [{ name: 'b' }],
    });
    await expectCondition(second, 'Degraded', 'True', /already autoscales this pool/);
    s.monitor.armPodCeiling(4);
    await allPlanning(s.hcp.queueRuns(4, HELD));
    expect(s.podCounts()).toEqual({ a: 4, b: 0 });
  });

  test('kubectl scale drives a bare deployment, and the desired count does not fall as it grows', async ({
    scenario,
  }) => {
    const s = await scenario({ clusters: ['a'] });
    const pool = await s.managed('AgentPool', 'pool', { forProvider: { name: 'prod', autoscaling: AUTOSCALING } });
    const agentPoolIdRef = { name: pool.name };
    const token = await s.managed('AgentToken', 'token', { forProvider: { agentPoolIdRef } });
    const agents = await s.managed('AgentDeployment', 'agents', {
      forProvider: { agentPoolIdRef, agentTokenRef: { name: token.name }, replicas: 0 },
    });
    await agents.ready();
    const PATH = [dirname((await findBinaries())['kube-apiserver']), process.env.PATH].join(delimiter);
    const kubectl = async (...args) => {
      const { kubeconfigFile } = s.plane.cluster;
      const common = [`--kubeconfig=${kubeconfigFile}`, `--cache-dir=${kubeconfigFile}.cache`];
      const target = `agentdeployments.tfagents.crossplane.io/${agents.name}`;
      return (await promisify(execFile)('kubectl', [...common, ...args, target], { env: { PATH } })).stdout;
    };
    const metric = new RegExp(`^tfagents_pool_desired_agents{.*"${s.hcp.pool('prod').id}".*} (\\d+)$`, 'm');
    const desired = async () => Number(metric.exec(await s.plane.provider.metrics())?.[1]);

    const runs = s.hcp.queueRuns(4, HELD);
    await eventually(async () => expect(await desired()).toBe(4));
    await kubectl('scale', '--replicas=4');
    await allPlanning(runs);
    await consistently(async () => expect(await desired()).toBe(4), 6_000);

    const { status } = await eventually(async () => {
      const scale = JSON.parse(await kubectl('get', '--subresource=scale', '--output=json'));
      return scale.status.replicas === 4 && scale;
    });
    const [label, value] = status.selector.split('=');
    expect(
      s
        .cluster('a')
        .pods()
        .map(({ metadata }) => metadata.labels[label]),
    ).toEqual(Array(4).fill(value));
  });

  test('runs are asked for no more often than the config allows', async ({ scenario }) => {
    const s = await scenario({ clusters: ['a'] });
    await s.config.patch({ spec: { runListRequestsPerMinute: 5 } });
    await readyFleet(s);
    const lists = () => s.hcp.requests({ path: /\/runs$/ });
    const [first, second] = await eventually(() => lists().length > 1 && lists());
    // They leave twelve seconds apart, and three by default.
    expect(second.at - first.at).toBeGreaterThan(7_000);
  });

  test('a server with no run list is scaled from busy agents and a spare, and the claim says so', async ({
    scenario,
  }) => {
    const s = await scenario({ clusters: ['a'], hcp: { switches: { oldTfe: true } } });
    const fleet = await readyFleet(s);
    await expectCondition(fleet, 'Degraded', 'True', /no organization run list/);
    await allPlanning(s.hcp.queueRuns(2, HELD));
    await expectAgents(s, { a: 3 });
  });

  // Switches that do not mask each other share a row. The unit tests try each alone, in virtual time.
  const SERVERS = {
    'lists reversed and shifting, hides speculative plans and purges dead agents': {
      listOrder: { reversed: true, shifting: true },
      planOnlyListed: 'whenNamed',
      agentRecords: { purgeDead: true, pingFilter: 'exclusive' },
      sparseFields: 'honoured',
      badRunFilter: 'refused',
    },
    'shows runs late, rests them in queuing and caps their concurrency': {
      runStates: { runLagMs: 2_000, waitInQueuing: true, concurrency: 2 },
      runListBudget: { sharedBy: 'organization', window: 'sliding', refusalsCount: true, resetHeader: false },
      sparseFields: 'refused',
      badRunFilter: 'ignored',
    },
    'shows agents late, ignores the ping filter and hands out jobs slowly': {
      runStates: { agentLagMs: 2_000, transientMs: 0 },
      agentRecords: { pingFilter: 'ignored' },
      heartbeat: { intervalMs: 120_000, unknownAfterMs: 600_000 },
      pickupLag: { ms: 2_000, spreadMs: 3_000 },
      exitCodes: { signal: 1 },
    },
    'has work that no list shows, and names no inherited pool': {
      hiddenWork: { policyJobMs: 1_000, unlistedJobMs: 1_000 },
      inheritedPool: { onPool: false, onWorkspace: false },
      hiddenResources: 'rowsMissing',
      heartbeat: { intervalMs: 5_000 },
      draining: 'racesSignal',
    },
  };
  for (const [behaviour, switches] of Object.entries(SERVERS)) {
    test(`a fleet grows from zero and empties again on a server that ${behaviour}`, async ({ scenario }) => {
      const s = await scenario({ hcp: { switches } });
      s.hcp.addProject('team', { pool: 'prod' });
      const fleet = await readyFleet(s, { maxReplicas: 4 }, { clusters: CLUSTERS });
      s.monitor.armPodCeiling(4);
      const runs = [false, false, true].map((planOnly) => s.hcp.queueRun({ project: 'team', planOnly, planMs: 1_000 }));
      await eventually(() =>
        expect(runs.map(({ status }) => status)).toEqual(['applied', 'applied', 'planned_and_finished']),
      );
      await eventually(() => expect(s.podCounts()).toEqual({ a: 0, b: 0 }));
      await expectCondition(fleet, 'Degraded', 'False');
      expect(s.hcp.requests({ when: ({ status }) => status === 429 })).toEqual([]);
    });
  }
});
