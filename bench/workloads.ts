import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { parseArgs, promisify } from 'node:util';
import type { Benchmark, Figure } from './support/figures';
import { builtExecutable } from './support/sandbox';
import type { WorkloadName } from './workloads/arrivals';
import { chart } from './workloads/chart';
import type { ContenderName } from './workloads/contenders';
import type { Heat, Result } from './workloads/heat';
import { averageOf, delaysOf } from './workloads/phases';

const PEERS: Record<WorkloadName, ContenderName[]> = {
  steady: ['operator, best manifest', 'operator, flag-tuned'],
  trickle: ['operator, flag-tuned'],
  overflow: ['ideal scaler'],
  pools: ['operator, best manifest', 'operator, flag-tuned', 'operator, paced'],
};
const SET_UP_MS_PER_HEAT = 6_000;

/** Plays seeded workloads against us and our peers, all at the same time and each with its own clusters and simulator. */
export const run: Benchmark = async (args) => {
  const { values } = parseArgs({
    args,
    options: {
      seed: { type: 'string', default: '101' },
      minutes: { type: 'string', default: '10' },
      'pod-seconds': { type: 'string', default: '5,30' },
      only: { type: 'string', default: Object.keys(PEERS).join() },
    },
  });
  const { OPERATOR_BIN, OPERATOR_CRDS } = process.env;
  if (OPERATOR_BIN && !OPERATOR_CRDS) throw new Error("OPERATOR_CRDS must name the folder of the operator's CRDs");

  const results: Result[] = [];
  for (const seconds of values['pod-seconds'].split(',').map(Number)) {
    const entries = (values.only.split(',') as WorkloadName[]).flatMap((workload) =>
      ['tfagents' as const, ...PEERS[workload]]
        .filter((contender) => OPERATOR_BIN || !contender.startsWith('operator'))
        .map((contender) => ({ workload, contender })),
    );
    const shared = {
      seed: Number(values.seed),
      durationMs: Number(values.minutes) * 60_000,
      startupMs: seconds * 1_000,
      executable: builtExecutable(),
      startAt: Date.now() + 20_000 + entries.flatMap(delaysOf).length * SET_UP_MS_PER_HEAT + seconds * 1_000,
    };
    results.push(...(await Promise.all(entries.map((entry) => runInEachPhase({ ...entry, ...shared })))));
  }

  console.log(table(results));
  mkdirSync('build', { recursive: true });
  writeFileSync('build/workloads.json', JSON.stringify(results, undefined, 2));
  const steady = results.filter(({ workload }) => workload === 'steady');
  if (steady.length > 0) writeFileSync('build/wait-and-idle.svg', chart(steady));
  return targets(results.filter(({ startupMs }) => startupMs === 5_000));
};

async function runInEachPhase(heat: Heat): Promise<Result> {
  const results = await Promise.all(delaysOf(heat).map((ms) => runHeat({ ...heat, startAt: heat.startAt + ms })));
  if (results.length > 1) console.log(`Each phase, to be averaged:\n${table(results)}\n`);
  return averageOf(results);
}

/** The operator binds fixed ports on every interface, so each gets a network namespace with loopback only. */
async function runHeat(heat: Heat): Promise<Result> {
  const node = [process.execPath, '--import=tsx', 'bench/workloads/heat.ts', JSON.stringify(heat)];
  const confined = [
    'unshare',
    '--user',
    '--map-root-user',
    '--net',
    'sh',
    '-c',
    'ip link set lo up && exec "$@"',
    'sh',
  ];
  const [file = '', ...args] = heat.contender.startsWith('operator') ? [...confined, ...node] : node;
  return JSON.parse((await promisify(execFile)(file, args)).stdout) as Result;
}

function table(results: Result[]): string {
  const round = (value: number | undefined, digits = 0): string => value?.toFixed(digits) ?? '';
  const head = ['Work', 'Pods', 'Scaler', 'Mean wait', 'p95', 'Idle minutes', 'kB/min', '429s', 'CPU s', 'Peak MiB'];
  const rows = results.map((r) => [
    `${r.workload}, ${r.runs} runs`,
    `${r.startupMs / 1_000} s`,
    r.contender,
    ...[round(r.meanWait, 1), round(r.p95Wait, 1), round(r.idleMinutes), round(r.kBPerMinute)],
    ...[round(r.refusals), round(r.cpuSeconds, 1), round(r.peakMiB)],
  ]);
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

type Measure = 'meanWait' | 'p95Wait' | 'idleMinutes' | 'kBPerMinute' | 'cpuSeconds' | 'peakMiB';

/** Each figure is the best of the named peers over ours, so more is better. */
function targets(results: Result[]): Figure[] {
  const ratio = (workload: WorkloadName, peer: string, measure: Measure, atLeast: number): Figure[] => {
    const of = (prefix: string): number[] =>
      results.filter((r) => r.workload === workload && r.contender.startsWith(prefix)).map((r) => r[measure] ?? NaN);
    const value = Math.min(...of(peer)) / (of('tfagents')[0] ?? NaN);
    return of(peer).length > 0 ? [{ name: `${workload}: ${measure} of ${peer} over ours`, value, atLeast }] : [];
  };
  const ours = results.filter(({ contender }) => contender === 'tfagents');
  return [
    ...ratio('steady', 'operator, best manifest', 'meanWait', 3),
    ...ratio('steady', 'operator, best manifest', 'p95Wait', 3),
    ...ratio('steady', 'operator, best manifest', 'idleMinutes', 1),
    ...ratio('steady', 'operator, flag-tuned', 'meanWait', 1),
    ...ratio('steady', 'operator, flag-tuned', 'p95Wait', 1),
    ...ratio('steady', 'operator, flag-tuned', 'kBPerMinute', 10),
    ...ratio('steady', 'operator, flag-tuned', 'cpuSeconds', 5),
    ...ratio('steady', 'operator', 'peakMiB', 1),
    ...ratio('trickle', 'operator, flag-tuned', 'meanWait', 2),
    ...ratio('overflow', 'ideal scaler', 'meanWait', 1 / 1.1),
    ...ratio('pools', 'operator', 'p95Wait', 2),
    { name: 'our 429s', value: ours.reduce((sum, { refusals }) => sum + refusals, 0), atMost: 0 },
    { name: 'our interrupted runs', value: ours.reduce((sum, { interrupted }) => sum + interrupted, 0), atMost: 0 },
  ];
}
