import { expect } from 'vitest';
import { Rig, SANDBOX } from '../../bench/crashes/rig';
import { MODES, OPERATIONS } from '../../bench/crashes/subject';
import { deal, describePoint, record, sweep } from '../../bench/crashes/sweep';
import { useSandbox } from '../support/harness';

const test = useSandbox(SANDBOX).extend({
  rig: async ({ sandbox }, use) => {
    const rig = await Rig.start(sandbox);
    await use(rig);
    await rig.stop();
  },
});

/** Besides every write to HCP Terraform, this many points of each operation in each mode. The benchmark tries them all. */
const SAMPLE = 6;

function evenlySpread(points) {
  // The two sides of a write are neighbours, so an odd step takes them in turn.
  const step = Math.ceil(points.length / SAMPLE) | 1;
  return points.filter((_, index) => index % step === 0);
}

test('killed after HCP Terraform makes a pool, then a token, but before either is recorded, the provider recovers alone', async ({
  rig,
}) => {
  const trial = await rig.add('Deployment');
  const { gate, subject } = trial;
  const { hcp } = subject.scenario;
  gate.arm({ write: 'POST HCP agent-pools #1', side: 'after' });
  const created = subject.perform('create');
  await gate.reached;
  const [pool] = hcp.pools();
  await rig.crash(() => gate.arm({ write: 'POST HCP authentication-tokens #1', side: 'after' }));
  await gate.reached;
  const [stray] = hcp.tokens();
  await rig.crash();

  await created;
  expect(hcp.pools()).toEqual([pool]);
  expect(stray.revokedAt).toBeDefined();
  await subject.perform('delete');
  await rig.finish(trial);
});

test('killed before or after a write while it creates, rotates, rolls out or deletes, the provider leaks nothing and converges', async ({
  rig,
}) => {
  const recordings = await Promise.all(MODES.map((mode) => record(rig, mode)));
  const isRemote = ({ write }) => write.includes(' HCP ');
  const remote = recordings[0].filter(isRemote);
  const sample = recordings.flatMap((points) =>
    OPERATIONS.flatMap((name) => evenlySpread(points.filter((point) => point.operation === name && !isRemote(point)))),
  );

  const { hit, failures } = await sweep(rig, deal([...remote, ...sample]));
  expect(failures).toEqual([]);
  expect(rig.unattributed).toEqual([]);
  expect(hit.filter(isRemote).map(describePoint).sort()).toEqual(remote.map(describePoint).sort());
  const kinds = new Set(hit.filter((point) => !isRemote(point)).map(({ mode, operation }) => mode + operation));
  expect(kinds.size).toBe(MODES.length * OPERATIONS.length);
});
