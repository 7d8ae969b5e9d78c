import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_PAUSE_MS = 20;
const LAST_PAUSE_MS = 250;

/** Repeats `check` until it neither throws nor returns `false`. After the time-out, or an abort, it throws. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, signal }: { timeoutMs?: number; signal?: AbortSignal } = {},
): Promise<Exclude<T, false>> {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 1.5, LAST_PAUSE_MS)) {
    signal?.throwIfAborted();
    try {
      return await insist(check);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pauseMs);
  }
}

/** Repeats `check` for a while, and throws as soon as it throws or returns `false`. */
export async function consistently(check: () => unknown, durationMs: number): Promise<void> {
  for (const deadline = Date.now() + durationMs; Date.now() < deadline; await sleep(LAST_PAUSE_MS)) await insist(check);
  await insist(check);
}

async function insist<T>(check: () => T | Promise<T>): Promise<Exclude<T, false>> {
  const result = await check();
  if (result === false) throw new Error(`not true: ${check.toString()}`);
  return result as Exclude<T, false>;
}
