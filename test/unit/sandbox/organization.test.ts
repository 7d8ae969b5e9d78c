import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { eventually } from '../../../src/sandbox/clusters/wait';
import { Organization } from '../../../src/sandbox/hcp/model/organization';

const pool = 'prod';
const pass = (ms) => vi.advanceTimersByTime(ms);
const statuses = (records) => records.map(({ status }) => status);
let hcp;
let token;

beforeEach(() => {
  vi.useFakeTimers();
  hcp = new Organization();
  hcp.addPool(pool);
  token = hcp.addToken(pool);
});
afterEach(() => {
  hcp.end();
  vi.useRealTimers();
});

const start = (options = {}) => hcp.startAgent({ token: token.secret, name: 'agent', ...options });

function busy(options = { hold: 'apply' }) {
  const agent = start();
  const run = hcp.queueRun({ pool, ...options });
  pass(3_000);
  expect(run.status).toBe('applying');
  return { agent, run };
}

describe('runs', () => {
  test('a run passes through every status, and each job waits out the pickup lag', () => {
    start();
    const run = hcp.queueRun({ pool, planMs: 500, applyMs: 700 });
    pass(5_000);
    expect(statuses(run.history).join(' ')).toBe(
      'pending queuing plan_queued planning planned confirmed queuing_apply apply_queued applying applied',
    );
    expect(run.jobs.map((job) => [job.agentName, job.startedAt - job.queuedAt, job.endedAt - job.startedAt])).toEqual([
      ['agent', 1_000, 500],
      ['agent', 1_000, 700],
    ]);
    expect(hcp.idleAgentMs).toBe(5_000 - 1_200);
  });

  test('a workspace runs one ordinary run at a time and none while locked, but speculative plans overlap', () => {
    hcp.addWorkspace('core', { pool });
    hcp.lockWorkspace('core');
    const ordinary = hcp.queueRuns(2, { workspace: 'core' });
    const speculative = hcp.queueRuns(2, { workspace: 'core', planOnly: true });
    pass(100);
    expect(statuses([...ordinary, ...speculative])).toEqual(['pending', 'pending', 'plan_queued', 'plan_queued']);
    hcp.unlockWorkspace('core');
    pass(100);
    expect(statuses(ordinary)).toEqual(['plan_queued', 'pending']);
    hcp.cancelRun(ordinary[0]);
    start();
    pass(10_000);
    expect(statuses([...ordinary, speculative[0]])).toEqual(['canceled', 'applied', 'planned_and_finished']);
  });

  test('a resting run holds no agent until it is confirmed', () => {
    const agent = start();
    const run = hcp.queueRun({ pool, restIn: 'policy_override' });
    pass(60_000);
    expect([run.status, agent.record.status]).toEqual(['policy_override', 'idle']);
    hcp.confirmRun(run);
    pass(2_000);
    expect(run.status).toBe('applied');
    expect(() => hcp.confirmRun(run)).toThrow('not resting');
  });

  test('cancelling a run frees its agent and is no interruption', () => {
    const { agent, run } = busy();
    hcp.cancelRun(run);
    expect([run.status, agent.record.status, hcp.interruptions()]).toEqual(['canceled', 'idle', []]);
  });

  test('work waits for a pool that does not exist yet, and follows it through a rename', () => {
    const run = hcp.queueRun({ pool: 'later' });
    pass(100);
    hcp.addPool('later');
    hcp.renamePool('later', 'renamed');
    hcp.addVmAgent({ pool: 'renamed' });
    pass(3_000);
    expect(hcp.runs('renamed')).toEqual([run]);
    expect(run.status).toBe('applied');
  });

  test('a concurrency cap holds runs beside idle agents until it is lifted', () => {
    hcp.setSwitches({ runStates: { concurrency: 1, waitInQueuing: true } });
    start();
    start();
    const runs = hcp.queueRuns(2, { pool, hold: 'plan' });
    pass(5_000);
    expect(statuses(runs)).toEqual(['planning', 'queuing']);
    hcp.switches.runStates.concurrency = Infinity;
    pass(2_000);
    expect(statuses(runs)).toEqual(['planning', 'planning']);
  });

  test('hidden work and policy jobs take agents', () => {
    hcp.setSwitches({ hiddenWork: { policyJobMs: 5_000, unlistedJobMs: 100 } });
    start();
    const run = hcp.queueRun({ pool });
    pass(4_000);
    expect(run.status).toBe('post_plan_running');
    hcp.queueHiddenWork(pool);
    pass(10_000);
    expect(hcp.jobs().map(({ kind, outcome }) => `${kind} ${outcome}`)).toEqual(
      ['plan', 'hidden', 'policy', 'hidden', 'apply'].map((kind) => `${kind} finished`),
    );
  });

  test('the same seed gives the same pickups, and another seed gives others', () => {
    const waits = (seed) => {
      const seeded = new Organization({ seed, switches: { pickupLag: { spreadMs: 10_000 } } });
      seeded.addPool(pool);
      seeded.addVmAgent({ pool });
      seeded.queueRuns(2, { pool });
      pass(60_000);
      seeded.end();
      return seeded.jobs().map((job) => job.startedAt - job.queuedAt);
    };
    expect(waits(7)).toEqual(waits(7));
    expect(waits(7)).not.toEqual(waits(8));
  });

  test('a thousand agents in 200 pools finish 5,000 runs', async () => {
    // Fake timers take quadratic time when thousands are pending.
    vi.useRealTimers();
    hcp.setSwitches({ pickupLag: { ms: 1 } });
    for (let index = 0; index < 200; index++) {
      const { name } = hcp.addPool(`pool-${index}`);
      hcp.addWorkspaces(5, { pool: name });
      for (let agent = 0; agent < 5; agent++) hcp.addVmAgent({ pool: name });
      hcp.queueRuns(25, { pool: name, planMs: 1, applyMs: 1 });
    }
    await eventually(() => expect(hcp.runs().filter(({ status }) => status === 'applied').length).toBe(5_000));
    expect(hcp.peakLiveAgents).toBe(1_000);
  });
});

describe('agents', () => {
  test('one SIGTERM lets the job finish, and the agent takes no other', () => {
    const { agent, run } = busy();
    const waiting = hcp.queueRun({ pool });
    agent.terminate();
    pass(200_000);
    expect(agent.record.status).toBe('busy');
    hcp.finishRun(run);
    pass(5_000);
    expect([run.status, waiting.status, agent.record.status]).toEqual(['applied', 'plan_queued', 'exited']);
    expect([agent.exitCode, hcp.interruptions()]).toEqual([0, []]);
  });

  test('a second SIGTERM ends the job, and the record turns unknown and then errored', () => {
    const { agent, run } = busy();
    agent.terminate();
    agent.terminate();
    expect(hcp.interruptions()).toMatchObject([{ cause: 'second SIGTERM', injected: false, run: { id: run.id } }]);
    expect([agent.record.status, hcp.liveAgents()]).toEqual(['busy', []]);
    pass(91_000);
    expect([agent.record.status, run.status]).toEqual(['unknown', 'applying']);
    pass(300_000);
    expect([agent.record.status, run.status]).toEqual(['errored', 'errored']);
  });

  test('an idle agent can take a job that races its SIGTERM', () => {
    hcp.switches.draining = 'racesSignal';
    const agent = start();
    const run = hcp.queueRun({ pool, planOnly: true });
    pass(100);
    agent.terminate();
    expect([run.status, agent.running]).toEqual(['planning', true]);
    pass(200);
    expect([run.status, agent.running]).toEqual(['planned_and_finished', false]);
  });

  test('a single-execution agent exits after one job', () => {
    hcp.setSwitches({ exitCodes: { singleJob: 3 } });
    const agent = start({ single: true });
    const run = hcp.queueRun({ pool });
    pass(5_000);
    expect([run.status, agent.exitCode, agent.record.status]).toEqual(['apply_queued', 3, 'exited']);
  });

  test('revocation loses the job at once, and the agent finds out at its next ping', () => {
    const { agent, run } = busy();
    hcp.revokeToken(token.id);
    expect(hcp.interruptions()).toMatchObject([{ cause: 'token revoked', injected: true }]);
    expect(agent.running).toBe(true);
    pass(30_000);
    expect([agent.exitCode, agent.record.status, run.status]).toEqual([1, 'busy', 'applying']);
    expect(start().exitCode).toBe(1);
  });

  test('a revoked agent can work on unheard while its record is errored', () => {
    hcp.setSwitches({ revocation: { noticed: 'atOnce', jobContinues: true, record: 'errored' } });
    const { agent, run } = busy({ applyMs: 5_000 });
    const idle = start();
    hcp.revokeToken(token.id);
    expect([idle.running, agent.running, agent.record.status, run.status]).toEqual([false, true, 'errored', 'errored']);
    pass(5_000);
    expect([agent.running, run.status]).toEqual([false, 'errored']);
  });

  test('a dead agent holds its slot until its record is errored', () => {
    hcp.setSwitches({ agentLimit: { max: 1 } });
    start().kill();
    expect(start().exitCode).toBe(1);
    hcp.setSwitches({ agentLimit: { refusedAgent: 'retries' } });
    const patient = start();
    pass(380_000);
    expect([patient.running, patient.live]).toEqual([true, false]);
    pass(20_000);
    expect(patient.live).toBe(true);
  });

  test('an agent that is cut off turns unknown, and reports its job when it returns', () => {
    const { agent, run } = busy({ applyMs: 5_000 });
    agent.setConnected(false);
    pass(100_000);
    expect([agent.record.status, run.status]).toEqual(['unknown', 'applying']);
    agent.setConnected(true);
    expect([agent.record.status, run.status, hcp.interruptions()]).toEqual(['idle', 'applied', []]);
  });
});

test('a misspelt switch is refused', () => {
  expect(() => hcp.setSwitches({ pickup: 1 })).toThrow('unknown switch "pickup"');
  expect(() => hcp.setSwitches({ pickupLag: 1 })).toThrow('takes a value of type object');
  expect(() => hcp.setSwitches({ pickupLag: { seconds: 1 } })).toThrow('unknown switch "pickupLag.seconds"');
});
