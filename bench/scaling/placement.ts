import { setTimeout as sleep } from 'node:timers/promises';
import type { Sandbox } from '../../src/sandbox/sandbox';
import type { Figure } from '../support/figures';
import { secondsUntil } from '../support/stopwatch';
import { allStarted, HELD, liveCount, withScenario } from './support';

const CLUSTERS = [{ name: 'a' }, { name: 'b' }];

export function fullCluster(sandbox: Sandbox): Promise<Figure[]> {
  return withScenario(sandbox, { clusters: { a: {}, b: { nodes: { capacity: 2 } } } }, async (scenario) => {
    const autoscaling = { maxReplicas: 20, spareReplicas: 0 };
    await (await scenario.fleet('prod', { autoscaling, clusters: CLUSTERS })).ready();
    const runs = scenario.hcp.queueRuns(10, HELD);
    const seconds = await secondsUntil(() => allStarted(runs));
    await sleep(10_000);
    const pending = scenario
      .cluster('b')
      .pods()
      .filter(({ spec }) => !spec?.nodeName);
    return [
      { name: 'full cluster, 10 runs queued to all started', value: seconds, unit: 's', atMost: 60 },
      { name: 'full cluster, Pods still pending there 10 s later', value: pending.length, atLeast: 3 },
    ];
  });
}

export function silentRegion(sandbox: Sandbox): Promise<Figure[]> {
  return withScenario(sandbox, {}, async (scenario) => {
    await (await scenario.fleet('prod', { replicas: 10, clusters: CLUSTERS })).ready();
    await secondsUntil(() => liveCount(scenario) === 10);
    await scenario.cluster('b').lose();
    const seconds = await secondsUntil(() => scenario.podCounts().a === 10);
    return [{ name: 'silent region, lost to its Pods created elsewhere', value: seconds, unit: 's', atMost: 15 }];
  });
}

export function burst(sandbox: Sandbox): Promise<Figure[]> {
  return withScenario(sandbox, { clusters: ['a', 'b', 'c'] }, async (scenario) => {
    const clusters = [...CLUSTERS, { name: 'c' }];
    await (await scenario.fleet('prod', { autoscaling: { maxReplicas: 200 }, clusters })).ready();
    const runs = Array.from({ length: 30 }, (_, index) =>
      scenario.hcp.queueRun({ pool: 'prod', planMs: 8_000 + index * 200, applyMs: 8_000 }),
    );
    await secondsUntil(() => runs.every(({ status }) => status === 'applied'));
    return [{ name: '30 runs over three clusters, agents started', value: scenario.hcp.agents().length, atMost: 31 }];
  });
}
