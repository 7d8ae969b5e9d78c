import { expect, onTestFinished } from 'vitest';
import { World } from './world';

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
