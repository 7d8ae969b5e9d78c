import { afterAll, beforeAll, inject, test, type TestAPI } from 'vitest';
import { findRelease } from '../../src/sandbox/crossplane/real';
import { Sandbox, type SandboxOptions } from '../../src/sandbox/sandbox';
import { Scenario, type ScenarioOptions } from '../../src/sandbox/scenario';
import { dump } from './dump';

export { consistently, eventually } from '../../src/sandbox/clusters/wait';

/** False on Crossplane 1.20, for `test.runIf`. */
export const namespacedFleets = findRelease()?.namespacedComposites ?? true;

export interface Fixtures {
  sandbox: Sandbox;
  /** Starts a scenario. When the test ends it is verified, shown if anything failed, and removed. */
  scenario: (options?: ScenarioOptions) => Promise<Scenario>;
}

/**
 * Starts one sandbox for this file, and returns its `test`. Tests that keep to their own scenarios can be
 * `test.concurrent`. One that stops or pauses the provider cannot, and must leave it running.
 */
export function useSandbox(options: SandboxOptions = {}): TestAPI<Fixtures> {
  let shared: Sandbox;
  beforeAll(async () => {
    shared = await Sandbox.start({ executable: inject('executable'), ...options });
  });
  afterAll(() => shared?.stop());

  return test.extend<Fixtures>({
    // eslint-disable-next-line no-empty-pattern -- Vitest reads a fixture's needs from this pattern
    sandbox: ({}, use) => use(shared),
    scenario: async ({ task, onTestFinished }, use) => {
      await use(async (scenarioOptions) => {
        const scenario = await Scenario.start(shared, scenarioOptions);
        onTestFinished(() => finish(scenario, task.name, task.result?.state === 'fail'));
        return scenario;
      });
    },
  });
}

async function finish(scenario: Scenario, title: string, failed: boolean): Promise<void> {
  let verified = false;
  try {
    await scenario.verify();
    verified = true;
  } finally {
    if (failed || !verified) console.error(`After "${title}":\n${await dump(scenario).catch(String)}`);
    await scenario.stop();
  }
}
