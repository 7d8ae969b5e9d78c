import { expect } from 'vitest';
import { deployments, disruptionBudgets, jobs, pods, secrets } from '../../src/provider/kube/objects';
import { eventually } from './harness';

/** What the product has in the scenario's clusters, as `Kind/name`. */
export async function objectsInClusters(scenario, clusters = scenario.clusters) {
  const lists = clusters.flatMap((cluster) =>
    [deployments, jobs, pods, secrets, disruptionBudgets].map((type) => cluster.list(type)),
  );
  return (await Promise.all(lists))
    .flat()
    .filter(({ metadata }) => metadata.labels?.['app.kubernetes.io/managed-by'] === 'provider-tfagents')
    .map(({ kind, metadata }) => `${kind}/${metadata.name}`);
}

/** No managed resource, no object in a cluster and no token of ours remains. */
export function expectNothingLeft(scenario, clusters = scenario.clusters) {
  return eventually(async () => {
    expect((await scenario.objects()).map(({ kind }) => kind).filter((kind) => kind.includes('Agent'))).toEqual([]);
    expect(await objectsInClusters(scenario, clusters)).toEqual([]);
    expect(scenario.monitor.leftovers()).toEqual([]);
  });
}

/** Waits until a condition has this status and a message that matches. */
export function expectCondition(handle, type, status, message = /(?:)/, timeoutMs = undefined) {
  return eventually(
    async () => {
      const condition = await handle.condition(type);
      expect({ message: '', ...condition }).toMatchObject({ status, message: expect.stringMatching(message) });
      return condition;
    },
    { timeoutMs },
  );
}

export function expectEvent(handle, reason, message = /(?:)/) {
  return eventually(async () =>
    expect(await handle.events()).toContainEqual(
      expect.objectContaining({ reason, message: expect.stringMatching(message) }),
    ),
  );
}

export function expectAgents(scenario, counts, timeoutMs = undefined) {
  return eventually(() => expect(scenario.agentCounts()).toEqual(counts), { timeoutMs });
}

/** A Pod template that sets fields of the agent's container. */
export function agentTemplate(container) {
  return { spec: { containers: [{ name: 'tfc-agent', ...container }] } };
}
