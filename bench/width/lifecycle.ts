import { eventually } from '../../src/sandbox/clusters/wait';
import type { Sandbox } from '../../src/sandbox/sandbox';
import { Scenario } from '../../src/sandbox/scenario';
import type { Figure } from '../support/figures';
import { usageOf } from '../support/usage';
import { atRest, LONG, secondsTo } from './timing';

export const POD_START_MS = 1_000;

/** One fleet's whole life: claim, rest, restart, rollout and deletion. */
export async function fleetLifecycle(sandbox: Sandbox, clusters: number, agents: number): Promise<Figure[]> {
  const names = Array.from({ length: clusters }, (_, index) => `c${index}`);
  const scenario = await Scenario.start(sandbox, { clusters: names, hcp: { latencyMs: 150 } });
  const { hcp, plane } = scenario;
  const spec = { replicas: agents, clusters: names.map((name) => ({ name })) };

  const appliedAt = Date.now();
  const fleet = await scenario.fleet('prod', spec);
  const [ready, registered] = await Promise.all([
    secondsTo(() => fleet.ready(LONG.timeoutMs), appliedAt),
    secondsTo(() => eventually(() => hcp.liveAgents().length >= agents, LONG), appliedAt),
  ]);
  const rest = await atRest(scenario);
  const { peakMiB: restingPeak } = usageOf(plane.provider.pid);

  await plane.provider.stop();
  const restart = await secondsTo(async () => {
    await plane.provider.start();
    await eventually(async () => (await plane.provider.metrics()).includes('tfagents_pool_desired_agents{'), LONG);
  });

  const old = hcp.liveAgents();
  const disarm = scenario.monitor.armFloor(agents);
  const rollout = await secondsTo(async () => {
    await scenario.fleet('prod', { ...spec, podTemplate: { metadata: { labels: { version: 'two' } } } });
    await eventually(() => old.every(({ running }) => !running), LONG);
  });
  disarm();
  const deletion = await secondsTo(async () => {
    await fleet.delete();
    await fleet.gone(LONG.timeoutMs);
  });
  const peakMiB = Math.max(restingPeak, usageOf(plane.provider.pid).peakMiB);
  await scenario.verify();
  return [
    {
      name: 'claim to Ready, beyond Pod start-up',
      value: ready - POD_START_MS / 1_000,
      unit: 's',
      atMost: agents <= 10 ? 5 : undefined,
    },
    { name: 'claim to every agent registered', value: registered, unit: 's' },
    { name: 'last agent registered to Ready', value: Math.max(0, ready - registered), unit: 's', atMost: 10 },
    ...rest,
    { name: 'restart to scaling again', value: restart, unit: 's' },
    { name: 'rollout', value: rollout, unit: 's' },
    { name: 'deletion', value: deletion, unit: 's' },
    { name: "provider's peak memory", value: peakMiB, unit: 'MiB', atMost: clusters <= 10 ? 128 : undefined },
    { name: '429s', value: hcp.requests({ when: ({ status }) => status === 429 }).length, atMost: 0 },
  ];
}
