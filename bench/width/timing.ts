import { setTimeout as sleep } from 'node:timers/promises';
import type { Scenario } from '../../src/sandbox/scenario';
import type { Figure } from '../support/figures';
import { usageOf } from '../support/usage';

export const LONG = { timeoutMs: 900_000 };
const SETTLE_MS = 12_000;
/** A rest must span the periodic work: drift checks, new watches and full garbage collections. */
const LEAST_REST_MS = 90_000;
const DRIFT_CHECK_MS_PER_FLEET = 1_000;

export async function secondsTo(work: () => Promise<unknown>, since = Date.now()): Promise<number> {
  await work();
  return (Date.now() - since) / 1_000;
}

/** What the provider does while nothing changes. */
export async function atRest(scenario: Scenario, fleets = 1): Promise<Figure[]> {
  const restMs = Math.max(LEAST_REST_MS, fleets * DRIFT_CHECK_MS_PER_FLEET);
  const { hcp, plane } = scenario;
  const versions = async (): Promise<string[]> =>
    (await scenario.objects()).flatMap(({ apiVersion, metadata }) =>
      apiVersion?.startsWith('tfagents') ? `${metadata.uid}@${metadata.resourceVersion}` : [],
    );
  await sleep(SETTLE_MS);
  const before = new Set(await versions());
  const [since, { cpuSeconds }] = [Date.now(), usageOf(plane.provider.pid)];
  await sleep(restMs);
  const used = usageOf(plane.provider.pid).cpuSeconds - cpuSeconds;
  const requests = hcp.requests({ when: ({ at }) => at >= since });
  const writes =
    (await versions()).filter((version) => !before.has(version)).length +
    requests.filter(({ method }) => method !== 'GET').length;
  return [
    { name: 'at rest, CPU', value: (used / (restMs / 1_000)) * 100, unit: '% of a core', atMost: 2 },
    {
      name: 'at rest, requests to HCP Terraform',
      value: requests.length / (restMs / 1_000),
      unit: 'a second',
      atMost: 10,
    },
    { name: 'at rest, writes', value: writes, atMost: 0 },
  ];
}
