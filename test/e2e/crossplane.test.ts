import { expect } from 'vitest';
import { findRelease } from '../../src/sandbox/crossplane/real';
import { expectAgents } from '../support/expectations';
import { eventually, useSandbox } from '../support/harness';

const test = useSandbox();
const hasBreaker = findRelease()?.namespacedComposites ?? true;
const named = (count) => Array.from({ length: count }, (_, index) => `c${index}`);

test('a fleet of 30 clusters becomes Ready and takes a revoke while Crossplane drops its events', async ({
  scenario,
}) => {
  const clusters = named(30);
  const s = await scenario({ clusters });
  const fleet = await s.fleet('prod', { clusters: clusters.map((name) => ({ name })) });
  await expectAgents(s, Object.fromEntries(clusters.map((name) => [name, 1])), 120_000);
  await fleet.ready();
  if (hasBreaker)
    expect(await (await fleet.composite()).reaches('Responsive', 'False')).toMatchObject({
      reason: 'WatchCircuitOpen',
    });

  const [leaked] = s.hcp.tokens();
  s.monitor.excuseToken(leaked.id);
  await fleet.annotate({ 'tfagents.crossplane.io/revoke': leaked.id });
  await eventually(() => leaked.revokedAt !== undefined && s.hcp.tokens().length === 30);
});

test('bursts over ten clusters write counts to one resource, once in five seconds', async ({ scenario }) => {
  const clusters = named(10);
  const s = await scenario({ clusters, hcp: { switches: { pickupLag: { ms: 100 } } } });
  const autoscaling = { maxReplicas: 20, scaleDownDelay: '1s' };
  const fleet = await s.fleet('prod', { autoscaling, clusters: clusters.map((name) => ({ name })) });
  const settled = ({ status }) => status?.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
  const composed = await eventually(async () => {
    const all = Object.values(await fleet.composed());
    return all.length === 21 && all.every(settled) && all;
  });
  await fleet.ready();

  const stop = new AbortController();
  const writes = [];
  const watches = ['pool', 'token-c0', 'agents-c0'].map(async (key) => {
    const { type } = await fleet.child(key);
    const { resourceVersion } = await s.plane.client.list(type);
    const ours = new Set(composed.map(({ metadata }) => metadata.uid));
    for await (const event of s.plane.client.watch(type, {}, { resourceVersion, signal: stop.signal })) {
      if (event.type === 'MODIFIED' && ours.has(event.object.metadata.uid)) writes.push(type.kind);
    }
  });
  const startedAt = Date.now();
  for (const size of [15, 6, 20]) {
    const runs = s.hcp.queueRuns(size, { pool: 'prod', planMs: 1_500, applyMs: 2_500 });
    await eventually(() => runs.every(({ status }) => status === 'applied'));
  }
  stop.abort();
  await Promise.allSettled(watches);
  expect(new Set(writes)).toEqual(new Set(['AgentPool']));
  expect(writes.length).toBeLessThanOrEqual(Math.ceil((Date.now() - startedAt) / 5_000) + 1);
});
