import { expect } from 'vitest';
import { expectAgents, expectCondition } from '../support/expectations';
import { consistently, eventually, useSandbox } from '../support/harness';

const test = useSandbox({ controlPlanes: ['east', 'west'], targets: ['east', 'west'] });

const REGIONS = {
  clusters: { east: { controlPlane: 'east' }, west: { controlPlane: 'west' } },
  hcp: { switches: { heartbeat: { intervalMs: 4_000 } } },
};
const CLAIM = {
  pool: { management: 'Adopt' },
  autoscaling: { maxReplicas: 20, spareReplicas: 0 },
  clusters: [{ name: 'east' }, { name: 'west' }],
};
const HELD = { pool: 'prod', planOnly: true, hold: 'plan' };
const PATIENT_MS = 150_000;

async function applyInBoth(s) {
  const fleets = await Promise.all(s.tenants.map((tenant) => tenant.fleet('prod', CLAIM)));
  await Promise.all(fleets.map((fleet) => fleet.ready()));
  await expectAgents(s, { east: 1, west: 1 });
  return fleets;
}

/** Leaves the other scenarios' use of the provider alone: this one's gets no answer from its API server or the service. */
async function cutOff(s, name) {
  s.hcp.injectFault({ apiToken: name, effect: 'hang' });
  await s.cluster(name).link.blackHole();
}

async function withOwnTokens(s) {
  for (const tenant of s.tenants) await tenant.setApiToken(s.hcp.addApiToken({ name: tenant.plane.name }).secret);
  return s;
}

test.concurrent(
  'two control planes that start together make one pool, share its runs and cover a lost region',
  async ({ scenario }) => {
    const s = await withOwnTokens(await scenario(REGIONS));
    // Neither creation takes effect until both control planes have found that there is no pool.
    const creators = new Set();
    s.hcp.beforeWrite = async ({ path, apiToken }) => {
      if (path.endsWith('/agent-pools') && creators.add(apiToken)) await eventually(() => creators.size === 2);
    };
    const [east] = await applyInBoth(s);
    expect([s.hcp.pools().length, s.hcp.tokens().length]).toEqual([1, 2]);
    // Meanwhile the idle agents' pings show both control planes the heartbeat.
    await consistently(() => expect(s.podCounts()).toEqual({ east: 1, west: 1 }), 12_000);

    const disarm = s.monitor.armPodCeiling(10);
    const runs = s.hcp.queueRuns(10, HELD);
    await eventually(() => runs.every(({ status }) => status === 'planning'));
    expect(s.agentCounts()).toEqual({ east: 5, west: 5 });

    disarm();
    await cutOff(s, 'west');
    await s.cluster('west').lose();
    const retried = s.hcp.queueRuns(5, HELD);
    await eventually(() => retried.every(({ status }) => status === 'planning'), { timeoutMs: PATIENT_MS });
    await expectAgents(s, { east: 10, west: 0 });
    await expectCondition(east, 'Degraded', 'True', /cluster "west"/);
    expect(s.hcp.allTokens().map(({ revokedAt }) => revokedAt)).toEqual([undefined, undefined]);
  },
);

test.concurrent(
  'a peer whose control plane can do nothing is covered, while its agents work on',
  async ({ scenario }) => {
    const s = await withOwnTokens(await scenario(REGIONS));
    const [east] = await applyInBoth(s);
    s.monitor.armFloor(1, { cluster: 'west' });

    await cutOff(s, 'west');
    const runs = s.hcp.queueRuns(6, HELD);
    await eventually(() => runs.every(({ status }) => status === 'planning'), { timeoutMs: PATIENT_MS });
    expect(s.agentCounts()).toEqual({ east: 5, west: 1 });
    await expectCondition(east, 'Degraded', 'True', /cluster "west": the agents asked of it have not registered/);
  },
);
