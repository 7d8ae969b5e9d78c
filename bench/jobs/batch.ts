import { eventually } from '../../src/sandbox/clusters/wait';
import type { Sandbox } from '../../src/sandbox/sandbox';
import type { Figure } from '../support/figures';
import { objectsAtRest, PATIENCE, POOL, withJobFleet } from './fleet';
import { idealBatchMs, type Lengths } from './ideal';

const RUNS_PER_SLOT = 5;
const STARTUP_MS = 5_000;

/** Plans of 10 to 30 s and applies of 15 to 45 s. Multiples of an irrational number spread them evenly, in no order. */
function lengthsOf(index: number): Lengths {
  return { planMs: 10_000 + 20_000 * ((index * Math.SQRT2) % 1), applyMs: 15_000 + 30_000 * ((index * Math.E) % 1) };
}

/** Queues all the runs at once on an empty fleet that may run a fifth as many agents. */
export function batch(sandbox: Sandbox, size: number): Promise<Figure[]> {
  const slots = Math.ceil(size / RUNS_PER_SLOT);
  return withJobFleet(sandbox, { maxReplicas: slots, startupMs: STARTUP_MS }, async (scenario) => {
    const { hcp, clusters } = scenario;
    const started = new Set<string>();
    let peakPods = 0;
    for (const nodes of new Set(clusters.map((cluster) => cluster.nodes))) {
      nodes.events.on('pod', ({ name }) => {
        if (started.has(name)) return;
        started.add(name);
        peakPods = Math.max(peakPods, clusters.flatMap((cluster) => cluster.pods()).length);
      });
    }

    const queuedAt = Date.now();
    const runs = Array.from({ length: size }, (_, index) => hcp.queueRun({ pool: POOL, ...lengthsOf(index) }));
    await eventually(() => runs.every(({ status }) => status === 'applied'), PATIENCE);
    const tookMs = Math.max(...hcp.jobs().map(({ endedAt = Infinity }) => endedAt)) - queuedAt;
    const left = await objectsAtRest(scenario);

    const idealMs = idealBatchMs(runs, { slots, readyMs: STARTUP_MS + hcp.switches.pickupLag.ms });
    const jobsByPod = new Map<string | undefined, number>();
    for (const { agentName } of hcp.jobs()) jobsByPod.set(agentName, (jobsByPod.get(agentName) ?? 0) + 1);
    return [
      { name: 'Most agents at once', value: hcp.peakLiveAgents, atMost: slots },
      { name: 'Most Pods at once', value: peakPods, atMost: slots },
      { name: 'Most jobs in one Pod', value: Math.max(...jobsByPod.values()), atMost: 1 },
      { name: 'Pods started', value: started.size },
      { name: 'Pods that got no job', value: 100 * (1 - jobsByPod.size / started.size), unit: '%', atMost: 5 },
      { name: 'Batch time', value: tookMs / 1_000, unit: 's' },
      { name: 'Ideal batch time', value: idealMs / 1_000, unit: 's' },
      { name: 'Over the ideal', value: 100 * (tookMs / idealMs - 1), unit: '%', atMost: 15 },
      { name: 'Jobs and Pods left at rest', value: left, atMost: 0 },
    ];
  });
}
