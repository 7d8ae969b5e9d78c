import { describe, expect } from 'vitest';
import { expectNothingLeft } from '../support/expectations';
import { eventually, namespacedFleets, useSandbox } from '../support/harness';

const test = useSandbox();

describe.concurrent('a fleet', () => {
  for (const scope of ['cluster', 'namespaced']) {
    test.runIf(scope === 'cluster' || namespacedFleets)(
      `runs one pool's agents in three clusters, by weight, and leaves nothing behind (${scope})`,
      async ({ scenario }) => {
        const s = await scenario({ clusters: ['a', 'b', 'c'] });
        s.monitor.armPodCeiling(4);
        const clusters = [{ name: 'a', weight: 2 }, { name: 'b' }, { name: 'c' }];
        const fleet = await s.fleet('prod', { replicas: 4, clusters }, { scope });
        await fleet.ready();
        await eventually(() => expect(s.agentCounts()).toEqual({ a: 2, b: 1, c: 1 }));
        expect(s.hcp.pools().map(({ name }) => name)).toEqual(['prod']);
        expect(Object.keys(await fleet.composed()).sort()).toEqual(
          ['agents-a', 'agents-b', 'agents-c', 'pool', 'token-a', 'token-b', 'token-c'].sort(),
        );
        await eventually(async () =>
          expect((await fleet.get()).status).toMatchObject({
            agentPoolId: s.hcp.pool('prod').id,
            deletionPolicy: 'Delete',
            demand: { desired: 4 },
            clusters: [2, 1, 1].map((count) => ({ state: 'Healthy', desired: count, registered: count })),
          }),
        );
        expect(await fleet.condition('Degraded')).toMatchObject({ status: 'False' });

        const runs = s.hcp.queueRuns(4, { pool: 'prod', planMs: 300, applyMs: 300 });
        await eventually(() => runs.every(({ status }) => status === 'applied'));
        expect(s.hcp.requests({ path: /\/runs/ })).toEqual([]);

        s.hcp.detachAll('prod');
        await fleet.delete();
        await eventually(() => expect(s.hcp.pools()).toEqual([]));
        await expectNothingLeft(s);
      },
    );
  }
});
