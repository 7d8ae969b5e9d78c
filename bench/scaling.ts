import { burst, fullCluster, silentRegion } from './scaling/placement';
import { manyPools, onePool } from './scaling/reaction';
import { sizeOf } from './scaling/support';
import type { Benchmark, Figure } from './support/figures';
import { withSandbox } from './support/sandbox';

const PARTS = {
  'one-pool': onePool,
  'full-cluster': fullCluster,
  'silent-region': silentRegion,
  burst,
  'many-pools': manyPools,
};

/** `scaling [fleets] [part...]`. The one large pool has 120 workspaces for each of the 50 fleets. */
export const run: Benchmark = ([fleets, ...chosen]) => {
  const size = Math.ceil(sizeOf(fleets, 50));
  const unknown = chosen.find((name) => !(name in PARTS));
  if (unknown) throw new Error(`there is no part "${unknown}", only: ${Object.keys(PARTS).join(', ')}`);
  return withSandbox({}, async (sandbox) => {
    const figures: Figure[] = [];
    for (const [name, part] of Object.entries(PARTS)) {
      if (chosen.length === 0 || chosen.includes(name)) figures.push(...(await part(sandbox, size)));
    }
    return figures;
  });
};
