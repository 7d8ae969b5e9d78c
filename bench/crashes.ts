import { Rig, SANDBOX } from './crashes/rig';
import { MODES } from './crashes/subject';
import { type CrashPoint, deal, describePoint, record, sweep } from './crashes/sweep';
import type { Benchmark, Figure } from './support/figures';
import { withSandbox } from './support/sandbox';

const SIDE_BY_SIDE = 52;
/** A write that depends on timing may not come again, so its points get a second chance. */
const ATTEMPTS = 2;

/** `crashes [fleets]` kills the provider on both sides of every write of a recorded run, or as many as so many fleets meet. */
export const run: Benchmark = async ([fleets = 'Infinity']) => {
  if (!(Number(fleets) >= 1)) throw new Error(`"${fleets}" is not a number of fleets`);
  return withSandbox(SANDBOX, async (sandbox) => {
    const rig = await Rig.start(sandbox);
    return measure(rig, Number(fleets)).finally(() => rig.stop());
  });
};

async function measure(rig: Rig, fleets: number): Promise<Figure[]> {
  const points = (await Promise.all(MODES.map((mode) => record(rig, mode)))).flat();
  const hit = new Set<CrashPoint>();
  const tried: CrashPoint[] = [];
  const isOpen = (point: CrashPoint): boolean =>
    !hit.has(point) && tried.filter((each) => each === point).length < ATTEMPTS;
  let failed = 0;
  for (let left = fleets; left > 0 && points.some(isOpen); left -= SIDE_BY_SIDE) {
    const plans = deal(points.filter(isOpen)).slice(0, Math.min(left, SIDE_BY_SIDE));
    const outcome = await sweep(rig, plans);
    tried.push(...plans.flat());
    for (const point of outcome.hit) hit.add(point);
    failed += outcome.failures.length;
    console.error([`${hit.size} of ${points.length} points hit`, ...outcome.failures].join('\n'));
  }
  const missed = [...new Set(tried)].filter((point) => !hit.has(point));
  for (const point of missed) console.error(`Did not come again: ${describePoint(point)}`);
  return [
    { name: 'crash points recorded', value: points.length },
    ...MODES.map((mode) => ({
      name: `crash points hit in ${mode} mode`,
      value: [...hit].filter((point) => point.mode === mode).length,
    })),
    { name: 'crash points whose write did not come again', value: missed.length },
    { name: 'writes that no fleet accounts for', value: rig.unattributed.length, atMost: 0 },
    { name: 'fleets that leaked, stuck or saw a promise broken', value: failed, atMost: 0 },
  ];
}
