import { afterEach, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { diagnose } from '../../../src/cli/status/diagnosis';
import { summarize } from '../../../src/cli/status/fleet';
import { readRun } from '../../../src/cli/status/read-run';
import { personalToken } from '../../../src/cli/status/token';
import { eventually } from '../../../src/sandbox/clusters/wait';
import { Workspace } from '../../../src/sandbox/clusters/workspace';
import { Simulator } from '../../../src/sandbox/hcp/simulator';
import { cluster, condition, demand, fleetObject, ready } from './fleets';

let hcp;
let pool;
beforeEach(async () => {
  hcp = await Simulator.start();
  pool = hcp.addPool('prod');
});
afterEach(() => hcp.close());

/** What is said of a run once it has reached `status`, given one fleet on the pool `prod`. */
async function findings(run, status, fleet = {}) {
  await eventually(() => run.status === status);
  const facts = await readRun(run.id, hcp.address, hcp.apiToken);
  return diagnose(facts, [summarize(fleetObject({ agentPoolId: pool.id, ...fleet }))], 'here');
}

const queued = (fleet, options = { pool: 'prod' }) =>
  findings(hcp.queueRun({ workspace: 'network', ...options }), 'plan_queued', fleet);
const degraded = (reason) => ({ conditions: [ready, condition('Degraded', 'True', reason, 'details')] });
const failing = {
  ...degraded('ClusterFailing'),
  clusters: [cluster('west', { state: 'Failing', message: 'bad image' })],
};
const targeting = (target) => ({ spec: { autoscaling: { targetWorkspaces: [target] } } });

describe('a queued run', () => {
  test.each([
    ['agents are starting', {}, { cause: 'NoAgentYet', message: expect.stringContaining('2 of 3 agents') }],
    [
      'an agent is idle',
      { demand: demand({ busy: 1, desired: 2 }) },
      { message: expect.stringContaining('idle agent') },
    ],
    ['the fleet is new', { demand: undefined }, { cause: 'NoAgentYet' }],
    ...['maxReplicas', 'clusters.maxReplicas', 'maxAgents'].map((field) => [
      `${field} is the limit`,
      { demand: demand({ limitedBy: field }) },
      { cause: 'Capped', field },
    ]),
    ['the licence is used up', degraded('AgentLimitReached'), { cause: 'Capped', field: 'maxAgents' }],
    ['a fixed fleet is busy', { spec: { replicas: 2 }, demand: demand({ desired: 2 }) }, { field: 'replicas' }],
    ['a fixed fleet is still starting', { spec: { replicas: 3 } }, { cause: 'NoAgentYet' }],
    [
      'a fleet with equal bounds is busy',
      { spec: { autoscaling: { minReplicas: 2, maxReplicas: 2 } }, demand: demand({ desired: 2 }) },
      { field: 'maxReplicas' },
    ],
    ['a cluster fails', failing, { cause: 'ClusterFailing', message: expect.stringContaining('"west": bad image') }],
    ['the reading is stale', degraded('StaleReading'), { cause: 'StaleReading' }],
    ['there is no run list', degraded('RunListUnavailable'), { cause: 'StaleReading' }],
    [
      'another autoscaler has the pool',
      degraded('Conflict'),
      { message: expect.stringContaining('Conflict: details') },
    ],
    ['its workspace is not targeted', targeting({ wildcardName: 'app-*' }), { cause: 'NotTargeted' }],
    ['its workspace is targeted', targeting({ wildcardName: 'net*' }), { cause: 'NoAgentYet' }],
  ])('is explained when %s', async (_, fleet, expected) => {
    expect(await queued(fleet)).toMatchObject([{ fleet: 'platform/prod', ...expected }]);
  });

  test('gets every cause that holds', async () => {
    const all = await queued({ ...failing, ...degraded('StaleReading'), demand: demand({ limitedBy: 'maxReplicas' }) });
    expect(all.map(({ cause }) => cause)).toEqual(['StaleReading', 'ClusterFailing', 'Capped']);
  });

  test('in a pool that no fleet serves is in the wrong pool', async () => {
    const { id } = hcp.addPool('other');
    expect(await queued({}, { pool: 'other' })).toEqual([{ cause: 'WrongPool', message: expect.stringContaining(id) }]);
  });

  test('in a workspace that uses no agents is in the wrong pool', async () => {
    const run = hcp.queueRun({ workspace: 'network', pool: 'prod' });
    await eventually(() => run.status === 'plan_queued');
    hcp.attachWorkspace('network', undefined);
    expect(await findings(run, 'plan_queued')).toEqual([
      { cause: 'WrongPool', message: expect.stringContaining('"remote"') },
    ]);
  });

  test('finds its pool through the project when its workspace does not name it', async () => {
    hcp.setSwitches({ inheritedPool: { onWorkspace: false } });
    hcp.addProject('core', { pool: 'prod' });
    expect(await queued({}, { project: 'core' })).toMatchObject([{ cause: 'NoAgentYet' }]);
  });
});

describe('a run that no agent could help is not blamed on a failing fleet', () => {
  const causeOf = async (run, status) => (await findings(run, status, failing)).map(({ cause }) => cause).join();

  test('when it is in a locked workspace', async () => {
    hcp.addWorkspace('network', { pool: 'prod' });
    hcp.lockWorkspace('network');
    expect(await causeOf(hcp.queueRun({ workspace: 'network' }), 'pending')).toBe('WorkspaceLocked');
  });

  test('when it is behind another run', async () => {
    const [first, second] = hcp.queueRuns(2, { workspace: 'network', pool: 'prod' });
    await eventually(() => first.status === 'plan_queued');
    expect(await findings(second, 'pending', failing)).toEqual([
      { cause: 'BehindAnotherRun', message: expect.stringContaining(first.id) },
    ]);
  });

  test.each([
    ['WaitingForPerson', 'planned', { restIn: 'planned' }],
    ['WaitingForPerson', 'policy_override', { restIn: 'policy_override' }],
    ['NotWaitingForAgent', 'cost_estimating', { restIn: 'cost_estimating' }],
    ['Running', 'planning', { planMs: 600_000 }],
    ['Finished', 'applied', {}],
  ])('when it is %s in status %s', async (cause, status, options) => {
    hcp.setSwitches({ pickupLag: { ms: 0 } });
    hcp.addVmAgent({ pool: 'prod' });
    expect(await causeOf(hcp.queueRun({ pool: 'prod', planMs: 1, applyMs: 1, ...options }), status)).toBe(cause);
  });
});

test('an unknown run is told from a bad token', async () => {
  await expect(readRun('run-x', hcp.address, hcp.apiToken)).rejects.toThrow(
    'has no run-x, or your token may not see it',
  );
  await expect(readRun('run-x', hcp.address, 'expired')).rejects.toMatchObject({ cause: { status: 401 } });
});

describe("the person's token", () => {
  const saved = JSON.stringify({ credentials: { 'tfe.example.com': { token: 'saved' } } });
  function home(text) {
    const workspace = new Workspace();
    onTestFinished(() => workspace.close());
    workspace.write('.terraform.d/credentials.tfrc.json', text);
    return { HOME: workspace.folder };
  }

  test('is TFE_TOKEN, or else that of terraform login', () => {
    expect(personalToken('https://tfe.example.com', { ...home(saved), TFE_TOKEN: 'given\r\n' })).toBe('given');
    expect(personalToken('https://tfe.example.com/', home(`\uFEFF${saved}`))).toBe('saved');
  });

  test('is never one that was saved for another host', () => {
    expect(() => personalToken('https://other.example.com', home(saved))).toThrow('terraform login other.example.com');
  });

  test('is not quoted when its file is broken', () => {
    expect(() => personalToken('https://tfe.example.com', home('{"token": hunter2'))).toThrow(
      /^"[^"]*" is not as terraform login writes it: log in again, or set TFE_TOKEN$/,
    );
  });
});
