import { expect, onTestFinished, vi } from 'vitest';
import { World } from './world';

// Virtual hours cost real seconds, and many more on a busy machine.
vi.setConfig({ testTimeout: 180_000 });

/** A world that ends with the test, in which we must have interrupted no run. */
export function startWorld(options) {
  const world = new World(options);
  onTestFinished(() => {
    const ours = world.hcp.interruptions().filter(({ injected }) => !injected);
    world.end();
    expect(ours).toEqual([]);
  });
  return world;
}
