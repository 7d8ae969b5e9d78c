export interface Figure {
  name: string;
  value: number;
  unit?: string;
  /** The bound that it should keep, if it has one. */
  atMost?: number;
  atLeast?: number;
}

/** What each file in `bench/` exports as `run`. It gets the words that follow its name on the command line. */
export type Benchmark = (args: string[]) => Promise<Figure[]>;

export function meetsTarget({ value, atMost = Infinity, atLeast = -Infinity }: Figure): boolean {
  return value <= atMost && value >= atLeast;
}

export function formatFigure(figure: Figure): string {
  const { name, value, unit = '', atMost, atLeast } = figure;
  const bound = atMost === undefined ? atLeast !== undefined && `at least ${atLeast}` : `at most ${atMost}`;
  const verdict = bound ? ` (${bound}: ${meetsTarget(figure) ? 'met' : 'MISSED'})` : '';
  return `${name}: ${Number(value.toPrecision(4))} ${unit}`.trimEnd() + verdict;
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** By nearest rank. */
export function percentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((percent / 100) * values.length) - 1] ?? NaN;
}
