import { setTimeout as sleep } from 'node:timers/promises';

const LOOK_EVERY_MS = 20;
const GIVE_UP_MS = 240_000;

/** The seconds until `holds` does. It is asked often, so it should make no request. */
export async function secondsUntil(holds: () => boolean): Promise<number> {
  const start = performance.now();
  while (!holds()) {
    if (performance.now() - start > GIVE_UP_MS) throw new Error(`gave up waiting for ${holds.toString()}`);
    await sleep(LOOK_EVERY_MS);
  }
  return (performance.now() - start) / 1_000;
}
