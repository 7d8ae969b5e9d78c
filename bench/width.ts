import type { Sandbox } from '../src/sandbox/sandbox';
import type { Benchmark, Figure } from './support/figures';
import { withSandbox } from './support/sandbox';
import { fleetLifecycle, POD_START_MS } from './width/lifecycle';
import { manyFleets } from './width/many-fleets';

const SIZES = ['3x3', '30x30', '10x100', '10x1000', '20', '200'];

/** Times all that a user waits for. An argument `10x100` means 100 agents in 10 clusters, and `20` means 20 fleets. */
export const run: Benchmark = async (args) => {
  const figures: Figure[] = [];
  for (const size of args.length > 0 ? args : SIZES) {
    const [first = 0, agents] = size.split('x').map(Number);
    const title = agents ? `${agents} agents in ${first} clusters` : `${first} fleets`;
    const work = (sandbox: Sandbox): Promise<Figure[]> =>
      agents ? fleetLifecycle(sandbox, first, agents) : manyFleets(sandbox, first);
    const measured = await withSandbox({ nodes: { startupMs: POD_START_MS } }, work);
    figures.push(...measured.map((figure) => ({ ...figure, name: `${title}: ${figure.name}` })));
  }
  return figures;
};
