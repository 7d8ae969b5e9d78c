import { expect } from 'vitest';
import { objectsInClusters } from './expectations';
import { eventually } from './harness';

/** Scenario options under which agents take their jobs promptly. */
export const QUICK = { hcp: { switches: { pickupLag: { ms: 200 } } } };

/** A ready fleet named `prod` in Job mode, on all the scenario's clusters, with nothing at rest. */
export async function jobFleet(scenario, autoscaling = {}, spec = {}) {
  const fleet = await scenario.fleet('prod', {
    mode: 'Job',
    autoscaling: { maxReplicas: 20, spareReplicas: 0, scaleDownDelay: '3s', ...autoscaling },
    clusters: scenario.clusters.map(({ name }) => ({ name })),
    ...spec,
  });
  await fleet.ready();
  return fleet;
}

/** Queues runs whose plans last until `release`, and waits until an agent has each. */
export async function hold(scenario, count, options = {}) {
  const runs = scenario.hcp.queueRuns(count, { pool: 'prod', planOnly: true, hold: 'plan', ...options });
  await eventually(() => expect(runs.map(({ status }) => status)).toEqual(runs.map(() => 'planning')));
  return runs;
}

export function release(scenario, runs) {
  for (const run of runs) scenario.hcp.finishRun(run);
  return applied(runs);
}

/** Waits until each run has come to its good end. */
export function applied(runs) {
  const ends = runs.map(({ planOnly }) => (planOnly ? 'planned_and_finished' : 'applied'));
  return eventually(() => expect(runs.map(({ status }) => status)).toEqual(ends), { timeoutMs: 150_000 });
}

export function expectNoJobs(scenario, timeoutMs = undefined) {
  return eventually(
    async () => expect((await objectsInClusters(scenario)).filter((name) => /^(Job|Pod)\//.test(name))).toEqual([]),
    { timeoutMs },
  );
}

/** The names of all Pods that appear from now on. The set keeps growing. */
export function podsStartedIn(scenario) {
  const names = new Set();
  for (const { nodes, namespace } of scenario.clusters) {
    nodes.events.on('pod', ({ name, object }) => object.metadata.namespace === namespace && names.add(name));
  }
  return names;
}
