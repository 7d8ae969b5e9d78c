import type { RunOptions } from '../../src/sandbox/hcp/model/organization';
import type { Run } from '../../src/sandbox/hcp/model/records';
import type { Sandbox } from '../../src/sandbox/sandbox';
import { Scenario, type ScenarioOptions } from '../../src/sandbox/scenario';

/** A run that keeps its agent to the end of the benchmark. */
export const HELD: RunOptions = { pool: 'prod', planOnly: true, hold: 'plan' };

export function allStarted(runs: Run[]): boolean {
  return runs.every(({ jobs }) => jobs[0]?.startedAt);
}

export function liveCount(scenario: Scenario): number {
  return scenario.hcp.liveAgents().length;
}

/** Figures from a scenario in which a promise was broken are not reported. */
export async function withScenario<T>(
  sandbox: Sandbox,
  options: ScenarioOptions,
  work: (scenario: Scenario) => Promise<T>,
): Promise<T> {
  const scenario = await Scenario.start(sandbox, options);
  try {
    const result = await work(scenario);
    await scenario.verify();
    return result;
  } finally {
    await scenario.stop();
  }
}

/** The size argument. */
export function sizeOf(text: string | undefined, full: number): number {
  const size = Number(text ?? full);
  if (!(size > 0)) throw new Error(`the size must be a number above zero, not "${text}"`);
  return size;
}
