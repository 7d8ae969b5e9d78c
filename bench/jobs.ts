import { batch } from './jobs/batch';
import { endurance } from './jobs/endurance';
import type { Benchmark } from './support/figures';
import { withSandbox } from './support/sandbox';

const PARTS = { batch: { measure: batch, size: 500 }, endurance: { measure: endurance, size: 5_000 } };

/** `jobs [batch [runs]]` or `jobs endurance [jobs]`. */
export const run: Benchmark = ([name = 'batch', given]) => {
  if (!Object.hasOwn(PARTS, name))
    throw new Error(`there is no part "${name}", only: ${Object.keys(PARTS).join(', ')}`);
  const part = PARTS[name as keyof typeof PARTS];
  const size = Number(given ?? part.size);
  if (!Number.isInteger(size) || size < 10)
    throw new Error(`the size must be a whole number from 10 up, not "${given}"`);
  return withSandbox({}, (sandbox) => part.measure(sandbox, size));
};
