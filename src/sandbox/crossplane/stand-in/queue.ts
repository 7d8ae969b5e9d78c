import { hasStatus } from '../../../provider/kube/client';
import { keyOf, type ObjectRef } from '../../../provider/kube/objects';

const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 30_000;

/** Resolves to the delay after which to run again, if any. */
export type Reconcile = (ref: ObjectRef) => Promise<number | undefined>;

interface Item {
  running: boolean;
  dirty: boolean;
  failures: number;
  timer?: NodeJS.Timeout;
}

/** Runs one reconcile at a time for each object, and retries failures with Crossplane's back-off. */
export class Queue {
  readonly #items = new Map<string, Item>();
  #stopped = false;

  constructor(
    private readonly reconcile: Reconcile,
    private readonly onError: (ref: ObjectRef, error: unknown) => void,
  ) {}

  add({ name, namespace }: ObjectRef): void {
    if (this.#stopped) return;
    const ref = { name, namespace };
    const item = this.#items.get(keyOf(ref)) ?? { running: false, dirty: false, failures: 0 };
    this.#items.set(keyOf(ref), item);
    item.dirty = true;
    if (item.running) return;
    item.running = true;
    // Changes that arrived together share one reconcile.
    setImmediate(() => void this.#run(ref, item));
  }

  stop(): void {
    this.#stopped = true;
    for (const { timer } of this.#items.values()) clearTimeout(timer);
  }

  async #run(ref: ObjectRef, item: Item): Promise<void> {
    clearTimeout(item.timer);
    let delayMs: number | undefined;
    while (item.dirty && !this.#stopped) {
      item.dirty = false;
      try {
        delayMs = await this.reconcile(ref);
        item.failures = 0;
      } catch (error) {
        if (!hasStatus(error, 409)) this.onError(ref, error);
        delayMs = Math.min(FIRST_RETRY_MS * 2 ** item.failures++, LAST_RETRY_MS);
      }
    }
    item.running = false;
    if (delayMs === undefined || this.#stopped) this.#items.delete(keyOf(ref));
    else item.timer = setTimeout(() => this.add(ref), delayMs);
  }
}
