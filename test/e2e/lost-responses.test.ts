import { describe, expect } from 'vitest';
import { OPERATIONS, SCENARIO, Subject } from '../../bench/crashes/subject';
import { configMaps } from '../../src/provider/kube/objects';
import { eventually, useSandbox } from '../support/harness';

const test = useSandbox({ crossplane: false });

describe.concurrent('when HCP Terraform acts on a write and its answer is lost', () => {
  for (const [as, mode] of [
    ['error', 'Deployment'],
    ['drop', 'Job'],
  ]) {
    test(`a fleet is still created, rotated, rolled out and deleted, with nothing left over (${as})`, async ({
      scenario,
    }) => {
      const s = await scenario(SCENARIO);
      const subject = new Subject(s, mode);
      const asked = new Set();
      // In each operation, the first request of each kind loses its answer.
      s.hcp.afterWrite = ({ method, path }) => {
        s.hcp.setSwitches({ lostResponse: { as, probability: asked.has(method + path) ? 0 : 1 } });
        asked.add(method + path);
      };
      for (const operation of OPERATIONS) {
        asked.clear();
        await subject.perform(operation);
      }

      const lost = s.hcp.writes().filter(({ status }) => status === (as === 'error' ? 500 : undefined));
      const kinds = lost.map(({ method, path }) => `${method} ${path.includes('tokens') ? 'token' : 'pool'}`);
      expect(new Set(kinds)).toEqual(new Set(['POST pool', 'POST token', 'DELETE token', 'DELETE pool']));
    });
  }
});

describe.concurrent('when a request for a pool takes effect long after it failed', () => {
  /** The first request is held until `land`, and its answer never reaches the provider. */
  async function latePool(s) {
    let land;
    const held = new Promise((resolve) => (land = resolve));
    s.hcp.beforeWrite = () => {
      s.hcp.beforeWrite = undefined;
      return held;
    };
    const pool = await s.managed('AgentPool', 'pool', { forProvider: { name: 'prod' } });
    await eventually(() => s.hcp.writes().length === 1);
    const landed = async () => {
      land();
      await eventually(() => s.hcp.writes()[0].status === 201);
    };
    return { pool, landed };
  }

  test('the pool is recognised although it made the next request fail', async ({ scenario }) => {
    const s = await scenario({ clusters: [] });
    const { pool, landed } = await latePool(s);
    s.hcp.beforeWrite = landed;
    await pool.ready();
    expect(s.hcp.writes().at(1).status).toBe(422);
    await pool.delete();
    await eventually(() => expect(s.hcp.pools()).toEqual([]));
  });

  test('a resource that was deleted meanwhile waits for the pool, and deletes it', async ({ scenario }) => {
    const s = await scenario({ clusters: [] });
    const { pool, landed } = await latePool(s);
    const { uid } = (await pool.get()).metadata;
    await pool.delete();
    await eventually(async () => expect((await pool.condition('Ready')).message).toContain('unanswered request'));
    await landed();
    await pool.gone();
    expect(s.hcp.pools()).toEqual([]);
    const record = { name: `tfagents-pool-${uid}`, namespace: 'crossplane-system' };
    expect(await s.plane.client.get(configMaps, record)).toBeUndefined();
  });
});
