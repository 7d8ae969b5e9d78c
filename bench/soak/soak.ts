import { setTimeout as sleep } from 'node:timers/promises';
import {
  deployments,
  disruptionBudgets,
  jobs,
  type KubeObject,
  pods,
  type ResourceType,
  secrets,
} from '../../src/provider/kube/objects';
import { LABEL, MANAGED_BY, selectorOf } from '../../src/provider/marks';
import { eventually } from '../../src/sandbox/clusters/wait';
import { summaryOf } from '../../src/sandbox/handle';
import type { Scenario, ScenarioOptions } from '../../src/sandbox/scenario';
import { CapacityWatch } from './capacity';
import { applyFleet, changesFrom, CLUSTERS, firstSettings, type Mode, POOL, type Settings } from './changes';
import { Dice } from './dice';
import { runWaves } from './load';
import { settledToken, timeRetirement, timeRevoke } from './timings';

/** Agents race their stop signal for a job, which is the worst case for a drain. */
export const SOAK_SCENARIO: ScenarioOptions = {
  clusters: CLUSTERS,
  hcp: { switches: { pickupLag: { ms: 50, spreadMs: 200 }, draining: 'racesSignal' } },
};

const PAUSE_MS = { least: 1_000, most: 5_000 };
/** A kill in the middle of making a token holds up the deletion for most of a minute. */
const DELETION_MS = 180_000;

export interface SoakOptions {
  seed: number;
  runs: number;
  modes: readonly Mode[];
  /** How often to time each of the two revocations, afterwards. */
  timings: number;
  log?: (line: string) => void;
}

export interface SoakResult {
  applied: number;
  interrupted: number;
  /** Jobs that were running when their agent was told to stop. With none, the soak would have shown nothing. */
  drainedJobs: number;
  changes: Record<string, number>;
  violations: string[];
  dips: string[];
  leftovers: string[];
  retirementMs: number[];
  revokeMs: number[];
}

/** It restarts the provider and looks for any ledger at all, so the scenario must have its sandbox to itself. */
export async function soak(scenario: Scenario, options: SoakOptions): Promise<SoakResult> {
  const { seed, modes, timings, log } = options;
  const { hcp, monitor, plane } = scenario;
  const dice = new Dice(seed);
  let settings = firstSettings(dice.pick(modes));
  const edit = (changed: Partial<Settings>): ReturnType<typeof applyFleet> =>
    applyFleet(scenario, (settings = { ...settings, ...changed }));
  const fleet = await edit({});
  await settledToken(scenario);

  const drained = new Set();
  hcp.events.on('agentChanged', ({ draining, job }) => draining && job && drained.add(job));
  const capacity = new CapacityWatch(hcp, () => settings);
  const load = runWaves(hcp, new Dice(dice.between(0, 2 ** 31)), options.runs);
  const changes: Record<string, number> = {};
  for (const change of changesFrom(dice, modes, () => settings)) {
    if (await Promise.race([load, sleep(dice.between(PAUSE_MS.least, PAUSE_MS.most))])) break;
    changes[change.name] = (changes[change.name] ?? 0) + 1;
    log?.(`${new Date().toISOString()} after ${hcp.runs().length} runs: ${JSON.stringify(change)}`);
    if (change.edit) await edit(change.edit);
    if (change.provider) await plane.provider[change.provider]().then(() => plane.provider.start());
  }

  await edit({ broken: false, absent: undefined, minReplicas: CLUSTERS.length });
  const [retirementMs, revokeMs]: [number[], number[]] = [[], []];
  while (retirementMs.length < timings)
    retirementMs.push(await timeRetirement(scenario, () => edit({ rotations: settings.rotations + 1 })));
  capacity.stop();
  while (revokeMs.length < timings) revokeMs.push(await timeRevoke(scenario, fleet));

  hcp.detachAll(POOL);
  await fleet.delete();
  // What is still there after the wait is a result, not an error.
  await eventually(async () => (await leftoversOf(scenario)).length === 0, { timeoutMs: DELETION_MS }).catch(
    () => undefined,
  );
  await monitor.settled();
  return {
    applied: (await load).filter(({ status }) => status === 'applied').length,
    interrupted: hcp.interruptions().length,
    drainedJobs: drained.size,
    changes,
    violations: monitor.violations().map(({ check, message }) => `${check}: ${message}`),
    dips: capacity.dips,
    leftovers: await leftoversOf(scenario),
    retirementMs,
    revokeMs,
  };
}

async function leftoversOf(scenario: Scenario): Promise<string[]> {
  const { hcp, plane, clusters } = scenario;
  const types = [deployments, jobs, pods, secrets, disruptionBudgets] as ResourceType[];
  const lists = await Promise.all([
    plane.client.list(secrets, { labelSelector: selectorOf({ [LABEL.role]: 'ledger' }) }),
    ...clusters.flatMap(({ client, namespace }) =>
      types.map((type) => client.list(type, { namespace, labelSelector: selectorOf(MANAGED_BY) })),
    ),
  ]);
  const resources = (await scenario.objects()).filter(({ kind }) => kind !== 'ProviderConfig');
  return [
    ...[...resources, ...lists.flatMap(({ items }): KubeObject[] => items)].map(summaryOf),
    ...hcp.tokens().map(({ id }) => `token ${id}`),
    ...hcp.pools().map(({ name }) => `pool ${name}`),
  ];
}
