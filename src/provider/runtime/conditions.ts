import type { Condition } from '../../../apis/fields';

const MAX_MESSAGE_LENGTH = 2_000;

/** A condition before it has been dated. */
export interface Verdict {
  type: string;
  holds: boolean;
  reason: string;
  message?: string;
}

export const available = (message?: string): Verdict => ({ type: 'Ready', holds: true, reason: 'Available', message });

export const notReady = (reason: 'Creating' | 'Deleting' | 'Unavailable' | 'Conflict', message?: string): Verdict => ({
  type: 'Ready',
  holds: false,
  reason,
  message,
});

export function findCondition(conditions: Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function holds(conditions: Condition[] | undefined, type: string): boolean {
  return findCondition(conditions, type)?.status === 'True';
}

/** Later verdicts win. A condition keeps its time until its status changes, so repeating a verdict changes nothing. */
export function withVerdicts(
  conditions: Condition[],
  verdicts: Verdict[],
  generation: number | undefined,
): Condition[] {
  const byType = new Map(conditions.map((condition) => [condition.type, condition]));
  for (const { type, holds: isTrue, reason, message } of verdicts) {
    const status = isTrue ? 'True' : 'False';
    const before = findCondition(conditions, type);
    byType.set(type, {
      type,
      status,
      reason,
      message: message ? message.slice(0, MAX_MESSAGE_LENGTH) : undefined,
      lastTransitionTime: before?.status === status ? before.lastTransitionTime : timestamp(),
      observedGeneration: generation,
    });
  }
  return [...byType.values()];
}

/** RFC 3339 in whole seconds, as Kubernetes writes it. */
export function timestamp(ms = Date.now()): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}
