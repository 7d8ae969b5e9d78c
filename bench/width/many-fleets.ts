import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { eventually } from '../../src/sandbox/clusters/wait';
import type { Sandbox } from '../../src/sandbox/sandbox';
import { Scenario } from '../../src/sandbox/scenario';
import { type Figure, percentile } from '../support/figures';
import { builtExecutable } from '../support/sandbox';
import { usageOf } from '../support/usage';
import { atRest, LONG, secondsTo } from './timing';

/** Many autoscaled fleets on one credential, and the commands that people run against them. */
export async function manyFleets(sandbox: Sandbox, count: number): Promise<Figure[]> {
  const scenario = await Scenario.start(sandbox, { clusters: ['a'], hcp: { latencyMs: 150 } });
  const { hcp, plane, namespace } = scenario;
  scenario.monitor.expectPools(count);
  const ready = await secondsTo(async () => {
    const fleets = [];
    for (let index = 0; index < count; index++)
      fleets.push(await scenario.fleet(`fleet-${index}`, { autoscaling: {} }));
    for (const fleet of fleets) await fleet.ready(LONG.timeoutMs);
  });
  const rest = await atRest(scenario, count);

  const env = { KUBECONFIG: plane.cluster.kubeconfigFile };
  const command = async (...args: string[]): Promise<number> => {
    const times = [];
    for (let round = 0; round < 7; round++) {
      times.push(await secondsTo(() => promisify(execFile)(process.execPath, [builtExecutable(), ...args], { env })));
    }
    return percentile(times, 50) * 1_000;
  };
  const commands = [
    { name: '--help', value: await command('--help'), unit: 'ms', atMost: 150 },
    { name: 'status', value: await command('status', '-n', namespace), unit: 'ms', atMost: 1_000 },
  ];

  const { peakMiB } = usageOf(plane.provider.pid);
  await plane.provider.stop();
  const scaling = async (): Promise<number> =>
    (await plane.provider.metrics()).split('tfagents_pool_desired_agents{').length - 1;
  const restart = await secondsTo(async () => {
    await plane.provider.start();
    await eventually(async () => (await scaling()) === count, LONG);
  });
  await scenario.verify();
  return [
    { name: 'all claims to Ready', value: ready, unit: 's' },
    ...rest,
    ...commands,
    { name: 'restart to scaling all again', value: restart, unit: 's' },
    { name: "provider's peak memory", value: peakMiB, unit: 'MiB' },
    { name: '429s', value: hcp.requests({ when: ({ status }) => status === 429 }).length, atMost: 0 },
  ];
}
