import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../src/sandbox/clusters/wait';
import { Sandbox } from '../../src/sandbox/sandbox';
import { Scenario } from '../../src/sandbox/scenario';
import { mean, percentile } from '../support/figures';
import { usageOf } from '../support/usage';
import { workloadFor, type WorkloadName, WORKSPACES } from './arrivals';
import { type ContenderName, CONTENDERS } from './contenders';

// One contender on one workload. It is a process of its own, so that each can have its own network namespace.

/** After the last arrival, for work to finish and agents to go. All contenders are measured over the same time. */
const TAIL_MS = 150_000;

export interface Heat {
  workload: WorkloadName;
  contender: ContenderName;
  seed: number;
  durationMs: number;
  startupMs: number;
  executable: string;
  /** Set-up is over by then, so that no contender's start competes with another's work. */
  startAt: number;
}

export interface Result extends Heat {
  runs: number;
  meanWait: number;
  p95Wait: number;
  idleMinutes: number;
  kBPerMinute: number;
  refusals: number;
  interrupted: number;
  cpuSeconds?: number;
  peakMiB?: number;
}

async function play(heat: Heat, sandbox: Sandbox): Promise<Result> {
  const { pools, maxReplicas, arrivals } = workloadFor(heat.workload, heat.seed, heat.durationMs);
  const scenario = await Scenario.start(sandbox, { clusters: ['a'], hcp: { latencyMs: 150, seed: heat.seed } });
  const { hcp } = scenario;
  scenario.monitor.stop();
  const poolNames = Array.from({ length: pools }, (_, index) => `pool-${index}`);
  for (const pool of poolNames) hcp.addWorkspaces(WORKSPACES / pools, { pool, prefix: pool });
  const pid = await CONTENDERS[heat.contender]({
    sandbox,
    scenario,
    poolNames,
    maxReplicas,
    startupMs: heat.startupMs,
  });
  await sleep(Math.max(heat.startAt - Date.now(), heat.startupMs + 2_000));

  const [startedAt, idleBefore, before] = [Date.now(), hcp.idleAgentMs, pid && usageOf(pid)];
  const runs = await Promise.all(
    arrivals.map(async ({ atMs, pool, ...run }, index) => {
      await sleep(atMs);
      return hcp.queueRun({ ...run, workspace: `run-${index}`, pool: poolNames[pool] });
    }),
  );
  await sleep(startedAt + heat.durationMs + TAIL_MS - Date.now());
  const after = pid ? usageOf(pid) : undefined;
  const requests = hcp.requests({ when: ({ at }) => at >= startedAt });
  const measured = {
    idleMinutes: (hcp.idleAgentMs - idleBefore) / 60_000,
    kBPerMinute: requests.reduce((sum, { bytes }) => sum + bytes, 0) / 1_000 / ((Date.now() - startedAt) / 60_000),
    refusals: requests.filter(({ status }) => status === 429).length,
    cpuSeconds: after && before ? after.cpuSeconds - before.cpuSeconds : undefined,
    peakMiB: after?.peakMiB,
  };
  await eventually(() => hcp.jobs().every(({ startedAt }) => startedAt), { timeoutMs: 600_000 });
  const waits = hcp.jobs().map((job) => ((job.startedAt ?? NaN) - job.queuedAt) / 1_000);
  const interrupted = hcp.interruptions().length;
  return {
    ...heat,
    ...measured,
    runs: runs.length,
    meanWait: mean(waits),
    p95Wait: percentile(waits, 95),
    interrupted,
  };
}

const heat = JSON.parse(process.argv[2] ?? '') as Heat;
const ours = heat.contender === 'tfagents';
const sandbox = await Sandbox.start({
  executable: heat.executable,
  nodes: { startupMs: heat.startupMs },
  ...(!ours && { crossplane: false, provider: false }),
});
console.log(JSON.stringify(await play(heat, sandbox)));
await sandbox.stop();
process.exit(0);
