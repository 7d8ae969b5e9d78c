import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const COLLECT_EVERY_BYTES = 768 * 1024;

// V8 would grow its heap in order to collect less often, and its middle compiler holds on to several MiB.
// These act on the whole process, so they come before its libraries load.
setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=20 --no-maglev --expose-gc');
const collect = runInNewContext('gc') as (options: { type: 'minor' }) => void;

let uncollectedBytes = 0;

/** Requests lie outside the heap and we allocate little within it, so V8 would let tens of MiB of them pile up. */
export function discardRequest(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  setImmediate(collect, { type: 'minor' });
}
