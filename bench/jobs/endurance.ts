import { setTimeout as sleep } from 'node:timers/promises';
import type { Sandbox } from '../../src/sandbox/sandbox';
import { type Figure, mean } from '../support/figures';
import { usageOf } from '../support/usage';
import { countObjects, objectsAtRest, POOL, withJobFleet } from './fleet';

const SLOTS = 100;
const JOB_MS = 2_000;
const SAMPLE_EVERY_MS = 3_000;
/** Runs are queued as others end, so that every part of the benchmark sees the same load. */
const RUNS_IN_FLIGHT = 2 * SLOTS;

interface Sample {
  /** The fraction of the jobs that had ended. */
  progress: number;
  objects: number;
  residentMiB: number;
}

/** Puts short jobs through a saturated fleet, and compares a late stretch with one that follows the warm-up. */
export function endurance(sandbox: Sandbox, size: number): Promise<Figure[]> {
  return withJobFleet(sandbox, { maxReplicas: SLOTS, startupMs: 300 }, async (scenario) => {
    const { hcp, plane } = scenario;
    let [queued, ended] = [0, 0];
    const topUp = (): void => {
      for (; queued < Math.min(size, ended + RUNS_IN_FLIGHT); queued++)
        hcp.queueRun({ pool: POOL, planOnly: true, planMs: JOB_MS });
    };
    hcp.events.on('jobFinished', () => {
      ended++;
      topUp();
    });

    const samples: Sample[] = [];
    const startedAt = Date.now();
    topUp();
    while (ended < size) {
      await sleep(SAMPLE_EVERY_MS);
      const objects = await countObjects(scenario);
      samples.push({ progress: ended / size, objects, residentMiB: usageOf(plane.provider.pid).residentMiB });
    }
    const seconds = (Date.now() - startedAt) / 1_000;

    const compare = (name: string, field: keyof Sample, unit: string, atMost: number): Figure[] => {
      const between = (from: number, to: number): number =>
        mean(samples.filter(({ progress }) => progress >= from && progress < to).map((sample) => sample[field]));
      const [early, late] = [between(0.3, 0.5), between(0.75, 0.95)];
      return [
        { name: `${name}, from 30% to 50% of the jobs`, value: early, unit },
        { name: `${name}, from 75% to 95% of the jobs`, value: late, unit },
        { name: `${name}, growth`, value: 100 * (late / early - 1), unit: '%', atMost },
      ];
    };
    return [
      { name: 'Jobs a second', value: size / seconds },
      ...compare('Jobs and Pods', 'objects', '', 20),
      { name: 'Most Jobs and Pods at once', value: Math.max(...samples.map(({ objects }) => objects)) },
      ...compare("The provider's resident memory", 'residentMiB', 'MiB', 10),
      { name: 'Jobs and Pods left at rest', value: await objectsAtRest(scenario), atMost: 0 },
    ];
  });
}
