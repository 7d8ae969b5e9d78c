import { messageOf } from '../../src/observability/errors';
import { eventually } from '../../src/sandbox/clusters/wait';
import type { Point } from './gate';
import type { Rig, Trial } from './rig';
import { type Mode, type Operation, OPERATIONS } from './subject';

/** An operation's last writes, such as its events, come after its effect can be seen. */
const QUIET_MS = 500;

export interface CrashPoint extends Point {
  mode: Mode;
  operation: Operation;
}

/** The points at which one fleet loses its provider. */
export type Plan = [CrashPoint, ...CrashPoint[]];

export interface Outcome {
  /** The points at which the provider really was stopped. Timing decides whether some writes happen at all. */
  hit: CrashPoint[];
  /** One line for each scenario that leaked, stuck or saw a promise broken. */
  failures: string[];
}

export function describePoint({ mode, operation, side, write }: CrashPoint): string {
  return `${operation} in ${mode} mode: ${side} ${write}`;
}

/** Takes a fleet through its life undisturbed, and returns both sides of every write that the provider made. */
export async function record(rig: Rig, mode: Mode): Promise<CrashPoint[]> {
  const trial = await rig.add(mode);
  const points: CrashPoint[] = [];
  try {
    for (const operation of OPERATIONS) {
      trial.gate.arm();
      await perform(trial, operation);
      for (const write of trial.gate.writes)
        points.push({ mode, operation, write, side: 'before' }, { mode, operation, write, side: 'after' });
    }
  } finally {
    await rig.finish(trial);
  }
  return points;
}

/** Deals the points out to as few fleets as can meet them: each has one mode, and at most one point in each operation. */
export function deal(points: CrashPoint[]): Plan[] {
  const plans: Plan[] = [];
  for (const point of points) {
    const free = plans.find((plan) =>
      plan.every(({ mode, operation }) => mode === point.mode && operation !== point.operation),
    );
    if (free) free.push(point);
    else plans.push([point]);
  }
  return plans;
}

/**
 * Runs one fleet for each plan, side by side, with one kill for all in each operation. Every fleet goes through all the
 * operations, so what one crash leaves behind must also survive the rest of its life.
 */
export async function sweep(rig: Rig, plans: Plan[]): Promise<Outcome> {
  const lanes = await Promise.all(
    plans.map(async (plan) => ({
      plan,
      trial: await rig.add(plan[0].mode),
      hit: [] as CrashPoint[],
      errors: [] as string[],
    })),
  );

  for (const operation of OPERATIONS) {
    const running = lanes
      .filter(({ errors }) => errors.length === 0)
      .map(({ trial, plan, hit, errors }) => {
        const point = plan.find((planned) => planned.operation === operation);
        trial.gate.arm(point);
        void trial.gate.reached.then(() => point && hit.push(point));
        const done = perform(trial, operation).catch((error: unknown) =>
          errors.push(`${operation}: ${messageOf(error)}`),
        );
        return { done, stopped: point && Promise.race([trial.gate.reached, done]) };
      });
    await Promise.all(running.flatMap(({ stopped }) => stopped ?? []));
    await rig.crash();
    await Promise.all(running.map(({ done }) => done));
  }

  await Promise.all(
    lanes.map(({ trial, errors }) => rig.finish(trial).catch((error: unknown) => errors.push(messageOf(error)))),
  );
  return {
    hit: lanes.flatMap(({ hit }) => hit),
    failures: lanes
      .filter(({ errors }) => errors.length > 0)
      .map(({ hit, errors }) => `${errors.join('; ')} (killed at ${hit.map(describePoint).join(', ')})`),
  };
}

async function perform({ subject, gate }: Trial, operation: Operation): Promise<void> {
  await subject.perform(operation);
  await eventually(() => Date.now() - gate.lastWriteAt > QUIET_MS);
}
