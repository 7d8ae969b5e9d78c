import { jobs, pods } from '../../src/provider/kube/objects';
import { eventually } from '../../src/sandbox/clusters/wait';
import type { Sandbox } from '../../src/sandbox/sandbox';
import { Scenario } from '../../src/sandbox/scenario';

export const POOL = 'prod';
export const PATIENCE = { timeoutMs: 3_600_000 };
const CLUSTERS = ['a', 'b', 'c'];

/** Runs `work` against a ready Job-mode fleet on three clusters, and throws if the fleet broke a promise meanwhile. */
export async function withJobFleet<T>(
  sandbox: Sandbox,
  { maxReplicas, startupMs }: { maxReplicas: number; startupMs: number },
  work: (scenario: Scenario) => Promise<T>,
): Promise<T> {
  const clusters = Object.fromEntries(CLUSTERS.map((name) => [name, { nodes: { startupMs } }]));
  const scenario = await Scenario.start(sandbox, { clusters });
  try {
    const fleet = await scenario.fleet(POOL, {
      mode: 'Job',
      autoscaling: { maxReplicas, spareReplicas: 0 },
      clusters: CLUSTERS.map((name) => ({ name })),
    });
    await fleet.ready();
    const result = await work(scenario);
    await scenario.verify();
    return result;
  } finally {
    await scenario.stop();
  }
}

/** The Jobs and Pods in the API servers, finished ones included. */
export async function countObjects({ clusters }: Scenario): Promise<number> {
  const lists = await Promise.all(clusters.flatMap((cluster) => [cluster.list(jobs), cluster.list(pods)]));
  return lists.flat().length;
}

/** What is still there once the fleet has had three minutes to come to rest. */
export async function objectsAtRest(scenario: Scenario): Promise<number> {
  const deadline = Date.now() + 180_000;
  await eventually(async () => Date.now() > deadline || (await countObjects(scenario)) === 0, PATIENCE);
  return countObjects(scenario);
}
