import { firstFew } from '../../observability/errors';
import type { ReportedCondition } from '../wire/response';
import { conditionOf } from './observed';
import type { Members } from './resources';
import { cut } from './text';

/** The pool's own message names every failing cluster, so it gets the most room. */
export const MAX_MESSAGE_LENGTH = 2_000;
const MAX_FAILURE_LENGTH = 600;
const MAX_FAILURES = 3;

const FAILED_STEP = /^(connect|observe|create|update|delete) failed: /;

/** `Degraded`, or `EuWestDegraded` for the prefix `eu-west`: conditions of one type would overwrite each other. */
export function degradedType(prefix = ''): string {
  return `${prefix.replace(/(?:^|-)([a-z])/g, (_, letter: string) => letter.toUpperCase())}Degraded`;
}

/** What is wrong with a fleet. Crossplane shows a claim nothing of its resources' conditions, so this gathers them. */
export function degraded(members: Members, prefix?: string): ReportedCondition {
  const type = degradedType(prefix);
  const condition = conditionOf(members.pool.observed, 'Degraded');
  const own = condition?.status === 'True' ? condition : undefined;
  const failures = syncFailures(members).filter(
    ({ message }) => !own?.message?.includes(message.replace(FAILED_STEP, '')),
  );
  if (!own && failures.length === 0) return { type, holds: false, reason: 'AsExpected' };

  const parts = failures
    .slice(0, MAX_FAILURES)
    .map(({ labels, message }) => `${listOf(labels, members.pool.label)}: ${cut(message, MAX_FAILURE_LENGTH)}`);
  if (own?.message) parts.unshift(cut(own.message, MAX_MESSAGE_LENGTH));
  if (failures.length > MAX_FAILURES) parts.push(`and ${failures.length - MAX_FAILURES} more`);
  return { type, holds: true, reason: own?.reason || failures[0]?.reason || 'Degraded', message: parts.join('; ') };
}

interface Failure {
  reason: string;
  message: string;
  labels: Set<string>;
}

/** One for each distinct message, the pool's first. The order of the spec's lists makes no difference. */
function syncFailures({ pool, clusters, extraTokens }: Members): Failure[] {
  const failing = [pool, ...clusters, ...extraTokens]
    .filter(({ observed }) => conditionOf(observed, 'Synced')?.status === 'False')
    .sort((a, b) => Number(b === pool) - Number(a === pool) || (a.label + a.key < b.label + b.key ? -1 : 1));
  const failures = new Map<string, Failure>();
  for (const { label, observed } of failing) {
    const synced = conditionOf(observed, 'Synced');
    const reason = synced?.reason || 'ReconcileError';
    const message = synced?.message || reason;
    const failure = failures.get(message) ?? { reason, message, labels: new Set() };
    failure.labels.add(label);
    failures.set(message, failure);
  }
  return [...failures.values()];
}

function listOf(labels: Set<string>, first: string): string {
  const others = firstFew([...labels].filter((label) => label !== first));
  return [labels.has(first) && first, others].filter(Boolean).join(', ');
}
