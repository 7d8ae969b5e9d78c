import { expect } from 'vitest';
import { eventually } from './harness';

/** Scenario options for tests in which the wait for an agent to pick up a run is not the point. */
export function quick({ switches = {}, ...options } = {}) {
  return { hcp: { switches: { pickupLag: { ms: 50 }, ...switches } }, ...options };
}

export function inClusters(...names) {
  return names.map((name) => ({ name }));
}

/** Applies the fleet `prod` in all of the scenario's clusters, and waits until it has `replicas` agents. */
export async function runningFleet(s, spec = {}, placement = {}) {
  const full = { replicas: 2, clusters: inClusters(...s.clusters.map(({ name }) => name)), ...spec };
  const fleet = await s.fleet('prod', full, placement);
  await fleet.ready();
  await eventually(() => expect(servingPods(s)).toHaveLength(full.replicas));
  return fleet;
}

/** The simulated Pods that have not ended, in one cluster or in all. */
export function livePods(s, cluster = undefined) {
  return (cluster ? [s.cluster(cluster)] : s.clusters)
    .flatMap(({ nodes, namespace }) => nodes.pods(namespace))
    .filter(({ ended }) => !ended);
}

/** Those whose agent would take a job. */
export function servingPods(s, cluster = undefined) {
  return livePods(s, cluster).filter(({ agent }) => agent?.live && !agent.draining);
}

export function namesOf(pods) {
  return pods.map(({ name }) => name).sort();
}

/** Starts an apply that lasts until `finish`, which also waits for the run to succeed. */
export async function startApply(s) {
  const run = s.hcp.queueRun({ pool: 'prod', planMs: 50, hold: 'apply' });
  await eventually(() => expect(run.status).toBe('applying'));
  const agent = s.hcp.liveAgents().find(({ job }) => job?.run === run);
  const finish = async () => {
    expect(run.status).toBe('applying');
    s.hcp.finishRun(run);
    await eventually(() => expect(run.status).toBe('applied'));
  };
  return { run, agent, token: agent.record.token, pod: livePods(s).find((pod) => pod.agent === agent), finish };
}
