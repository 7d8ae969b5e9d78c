import { setTimeout as sleep } from 'node:timers/promises';
import type { FleetStatus } from '../../apis/agent-fleet';
import { readManifests } from './clusters/manifests';
import { eventually } from './clusters/wait';
import type { Handle } from './handle';
import type { Run } from './hcp/model/records';
import { packagePath } from './package-root';
import { Sandbox, type SandboxOptions } from './sandbox';
import { Scenario } from './scenario';

const CLUSTERS = ['eastus', 'westeurope', 'onprem'];
const LOST = 'westeurope';
const POOL = 'prod';
const RUN = { pool: POOL, planMs: 3_000, applyMs: 6_000 };
/** Long enough to read what a step has left on the screen. */
const PAUSE_MS = 2_000;

/** A control plane and three clusters, with a config named `default` that the examples can use as they are. */
export async function startDemoSandbox(options: SandboxOptions): Promise<{ sandbox: Sandbox; scenario: Scenario }> {
  const sandbox = await Sandbox.start({ targets: CLUSTERS, nodes: { startupMs: 1_000 }, ...options });
  try {
    const clusters = Object.fromEntries(CLUSTERS.map((name) => [name, { namespace: 'tfc-agents' }]));
    const scenario = await Scenario.start(sandbox, { name: 'default', clusters });
    await scenario.namespacedConfig();
    return { sandbox, scenario };
  } catch (error) {
    await sandbox.stop();
    throw error;
  }
}

/** Applies the example claim and plays a burst of runs and the loss of a region. Each step waits for what it shows. */
export async function playDemo(scenario: Scenario, say: (caption: string) => void): Promise<void> {
  const { hcp } = scenario;
  const finished = (runs: Run[]): Promise<unknown> =>
    eventually(() => runs.every(({ status }) => status === 'applied'));

  say('Applying examples/fleet.yaml: one claim, one pool, three clusters');
  const [claim] = await Promise.all(
    readManifests(packagePath('examples', 'fleet.yaml')).map((each) => scenario.apply(each)),
  );
  if (!claim) throw new Error('examples/fleet.yaml is empty');
  await showing(claim, (clusters) => clusters.length > 0 && clusters.every(({ registered }) => registered > 0));

  say('A burst of 20 runs: the pool grows at once, by weight');
  await finished(hcp.queueRuns(20, RUN));

  say('The queue is empty: idle agents go after scaleDownDelay');
  await showing(claim, (clusters) => clusters.every(({ registered }) => registered === 1));

  say(`${LOST} goes dark as 12 more runs arrive: the others take its share`);
  await scenario.cluster(LOST).lose();
  const during = hcp.queueRuns(12, { ...RUN, applyMs: 15_000 });
  await showing(claim, (clusters) => clusters.some(({ state }) => state === 'Failing'));
  await finished(during);

  say(`${LOST} is back: its cover stays until it has delivered for a while`);
  await scenario.cluster(LOST).restore();
  await showing(claim, (clusters) => clusters.every(({ state, registered }) => state !== 'Failing' && registered > 0));
  await scenario.verify();
}

async function showing(
  claim: Handle,
  holds: (clusters: NonNullable<FleetStatus['clusters']>) => boolean,
): Promise<void> {
  await eventually(async () => holds(((await claim.get()).status as FleetStatus | undefined)?.clusters ?? []));
  await sleep(PAUSE_MS);
}

/** What the simulated HCP Terraform has seen so far, in one line. */
export function runSummary(scenario: Scenario): string {
  const { hcp } = scenario;
  const jobs = hcp.jobs();
  const running = scenario.clusters.map((cluster) => {
    const pods = new Set(cluster.pods().map(({ metadata }) => metadata.name));
    return `${jobs.filter(({ agentName = '', endedAt }) => !endedAt && pods.has(agentName)).length} in ${cluster.name}`;
  });
  const queued = jobs.filter(({ startedAt, endedAt }) => !startedAt && !endedAt).length;
  const done = hcp.runs().filter(({ status }) => status === 'applied').length;
  return `Runs: ${queued} queued, ${running.join(', ')}, ${done} applied, ${hcp.interruptions().length} interrupted`;
}
