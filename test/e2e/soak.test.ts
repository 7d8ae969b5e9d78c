import { expect } from 'vitest';
import { SOAK_SCENARIO, soak } from '../../bench/soak/soak';
import { useSandbox } from '../support/harness';

const test = useSandbox();

test('a short soak under random changes interrupts no run, causes no dip and leaves nothing', async ({ scenario }) => {
  const result = await soak(await scenario(SOAK_SCENARIO), {
    seed: 1,
    runs: 80,
    modes: ['Deployment', 'Job'],
    timings: 1,
  });
  expect(result).toMatchObject({ applied: 80, interrupted: 0, violations: [], dips: [], leftovers: [] });
  expect(result.drainedJobs).toBeGreaterThan(0);
}, 600_000);
