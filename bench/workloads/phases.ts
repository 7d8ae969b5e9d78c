import { mean } from '../support/figures';
import type { Heat, Result } from './heat';

/**
 * With its default flags the operator looks at the queue every 30 s. Where three bursts fall between those looks can
 * halve or double its mean wait, so it plays the steady work three times, each a third of that period after the last.
 */
export function delaysOf({ workload, contender }: Pick<Heat, 'workload' | 'contender'>): number[] {
  return workload === 'steady' && contender === 'operator, best manifest' ? [0, 10_000, 20_000] : [0];
}

const MEASURES = ['meanWait', 'p95Wait', 'idleMinutes', 'kBPerMinute', 'refusals', 'cpuSeconds', 'peakMiB'] as const;

export function averageOf(results: Result[]): Result {
  const [first] = results;
  if (!first) throw new Error('there is no result to average');
  const measured = MEASURES.filter((name) => first[name] !== undefined);
  const means = measured.map((name) => [name, mean(results.map((result) => result[name] ?? NaN))] as const);
  return { ...first, ...Object.fromEntries(means) };
}
