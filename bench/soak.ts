import * as z from 'zod';
import { Scenario } from '../src/sandbox/scenario';
import { SOAK_SCENARIO, soak } from './soak/soak';
import type { Benchmark } from './support/figures';
import { withSandbox } from './support/sandbox';

const USAGE = 'usage: soak [seed] [number of runs] [Deployment | Job | both]';
const TIMINGS = 5;

const parameters = z.tuple([
  z.coerce.number().int(),
  z.coerce.number().int().positive(),
  z.enum(['Deployment', 'Job', 'both']),
]);

/** Runs under random changes. With `both`, switching the mode is one of the changes. */
export const run: Benchmark = async ([givenSeed = '1', givenRuns = '2000', givenMode = 'both']) => {
  const parsed = parameters.safeParse([givenSeed, givenRuns, givenMode]);
  if (!parsed.success) throw new Error(USAGE);
  const [seed, runs, mode] = parsed.data;
  const modes = mode === 'both' ? (['Deployment', 'Job'] as const) : [mode];

  const result = await withSandbox({}, async (sandbox) => {
    const scenario = await Scenario.start(sandbox, SOAK_SCENARIO);
    try {
      return await soak(scenario, { seed, runs, modes, timings: TIMINGS, log: console.error });
    } finally {
      await scenario.stop();
    }
  });
  for (const fault of [...result.violations, ...result.dips, ...result.leftovers]) console.error(fault);
  const longest = (samplesMs: number[]): number => Math.max(...samplesMs) / 1_000;
  return [
    { name: 'runs applied', value: result.applied, atLeast: runs },
    ...Object.entries(result.changes).map(([name, value]) => ({ name: `changes: ${name}`, value })),
    { name: 'jobs that finished on an agent told to stop', value: result.drainedJobs },
    { name: 'runs interrupted', value: result.interrupted, atMost: 0 },
    { name: 'promises broken', value: result.violations.length, atMost: 0 },
    { name: 'dips below need', value: result.dips.length, atMost: 0 },
    { name: 'tokens and objects left over', value: result.leftovers.length, atMost: 0 },
    { name: "last Pod's end to revocation, longest", value: longest(result.retirementMs), unit: 's', atMost: 30 },
    { name: 'revoke through the claim, longest', value: longest(result.revokeMs), unit: 's', atMost: 10 },
  ];
};
