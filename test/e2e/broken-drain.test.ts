import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { afterAll, describe, expect, inject } from 'vitest';
import { CapacityWatch } from '../../bench/soak/capacity';
import { GRACE_SECONDS } from '../../src/provider/deployment/template';
import { pods } from '../../src/provider/kube/objects';
import { quick, runningFleet, servingPods, startApply } from '../support/changes';
import { agentTemplate } from '../support/expectations';
import { eventually, useSandbox } from '../support/harness';

// Every other test relies on the monitor's silence. These show that it speaks up.

/** A copy of the bundle that takes one second for a grace period long enough for any apply. */
function impatientExecutable() {
  const folder = mkdtempSync(join(tmpdir(), 'tfagents-broken-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  cpSync(dirname(inject('executable')), folder, { recursive: true });
  for (const file of readdirSync(folder).map((name) => join(folder, name)))
    writeFileSync(file, readFileSync(file, 'utf8').replaceAll(new RegExp(`=${GRACE_SECONDS}\\b`, 'g'), '=1'));
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
  return join(folder, basename(inject('executable')));
}

const test = useSandbox({ executable: impatientExecutable() });

describe.concurrent('with the drain broken on purpose', () => {
  test('the monitor reports the apply that a rollout cuts short', async ({ scenario }) => {
    const s = await scenario(quick({ clusters: ['a'] }));
    const fleet = await runningFleet(s, { replicas: 1 });
    const { run, pod } = await startApply(s);
    expect(pod.object.spec.terminationGracePeriodSeconds).toBe(1);
    await s.verify();

    await fleet.patch({ spec: { podTemplate: agentTemplate({ image: 'agent:2' }) } });
    await eventually(() => pod.ended);
    await expect(s.verify()).rejects.toThrow(new RegExp(`interrupted-run: the apply of ${run.id} .*grace period`));
    s.monitor.excusePod(pod.name);
  });

  test("the soak's capacity watch reports an agent that is stopped before it has a replacement", async ({
    scenario,
  }) => {
    const s = await scenario(quick({ clusters: ['a'] }));
    await runningFleet(s);
    const watch = new CapacityWatch(s.hcp, () => ({ minReplicas: 2, maxReplicas: 2 }));
    const [pod] = servingPods(s);
    s.cluster('a').configure({ capacity: 1 });
    await s.cluster('a').client.delete(pods, pod.object.metadata);
    await eventually(() => pod.ended);
    watch.stop();
    expect(watch.dips).toEqual([expect.stringContaining(`"${pod.name}" left 1 agents of the 2 needed`)]);
  });
});
