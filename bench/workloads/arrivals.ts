import { World } from '../../src/sandbox/hcp/model/world';

export const WORKSPACES = 6_000;

export interface Arrival {
  atMs: number;
  pool: number;
  planMs: number;
  applyMs: number;
  planOnly: boolean;
}

export interface Workload {
  pools: number;
  maxReplicas: number;
  arrivals: Arrival[];
}

export const WORKLOADS = ['steady', 'trickle', 'overflow', 'pools'] as const;
export type WorkloadName = (typeof WORKLOADS)[number];

/** The same seed gives every contender the same runs at the same moments. */
export function workloadFor(name: WorkloadName, seed: number, durationMs: number): Workload {
  const world = new World(seed * 1_000 + WORKLOADS.indexOf(name));
  const between = (low: number, high: number): number => low + world.random() * (high - low);
  const run = (atMs: number, pool: number): Arrival => ({
    atMs,
    pool,
    planMs: between(15_000, 45_000),
    applyMs: between(15_000, 60_000),
    planOnly: world.random() < 0.3,
  });
  const poisson = (meanGapMs: number, pool = 0): Arrival[] => {
    const arrivals = [];
    for (let atMs = 0; (atMs -= Math.log(1 - world.random()) * meanGapMs) < durationMs;) arrivals.push(run(atMs, pool));
    return arrivals;
  };
  // A merge that touches many workspaces queues their runs within a few seconds.
  const burst = (atMs: number, size: number, pool = 0): Arrival[] =>
    Array.from({ length: size }, () => run(atMs + between(0, 3_000), pool));
  const bursts = (count: number, size: number, pool = 0): Arrival[] =>
    Array.from({ length: count }, (_, index) =>
      burst(((index + between(0.2, 0.8)) / count) * durationMs, size, pool),
    ).flat();

  switch (name) {
    case 'steady':
      return { pools: 1, maxReplicas: 100, arrivals: [...poisson(12_000), ...bursts(3, 20)] };
    case 'trickle':
      return { pools: 1, maxReplicas: 100, arrivals: poisson(60_000) };
    case 'overflow':
      return { pools: 1, maxReplicas: 20, arrivals: burst(between(5_000, 35_000), Math.round(durationMs / 4_000)) };
    case 'pools': {
      const arrivals = [3, 9, 16].flatMap((pool) => [...poisson(30_000, pool), ...bursts(2, 8, pool)]);
      return { pools: 20, maxReplicas: 50, arrivals };
    }
  }
}
