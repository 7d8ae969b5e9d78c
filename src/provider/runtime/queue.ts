/**
 * How much a visit must do. Of two requests for one key, the deeper wins.
 * `Status` rewrites live status. `Light` also acts on what is cached. `Full` also asks HCP Terraform.
 */
export const Depth = { Status: 0, Light: 1, Full: 2 } as const;
export type Depth = (typeof Depth)[keyof typeof Depth];

const FIRST_BACKOFF_MS = 1_000;
const LAST_BACKOFF_MS = 60_000;
const BURST_SECONDS = 10;

/** Spaces out full visits, for all kinds together, after an initial burst. */
export class Pacer {
  #nextAt = -Infinity;

  constructor(private readonly perSecond: number) {}

  /** Books a turn and returns the wait for it. */
  reserve(): number {
    const now = performance.now();
    this.#nextAt = Math.max(this.#nextAt, now - BURST_SECONDS * 1_000) + 1_000 / this.perSecond;
    return Math.max(0, this.#nextAt - now);
  }
}

interface Entry {
  running?: Promise<void>;
  scheduled?: boolean;
  next?: Depth;
  paced?: NodeJS.Timeout;
  timers: Map<Depth, { timer: NodeJS.Timeout; dueAt: number }>;
  failures: number;
}

/** Visits each key one at a time, and different keys side by side, so that one that hangs holds up no other. */
export class WorkQueue {
  readonly #entries = new Map<string, Entry>();
  #state: 'held' | 'open' | 'closed' = 'held';

  /** `visit` must not throw. */
  constructor(
    private readonly visit: (key: string, depth: Depth) => Promise<void>,
    private readonly pacer?: Pacer,
  ) {}

  /** Keys that wait for a visit or are in one. */
  get depth(): number {
    return [...this.#entries.values()].filter((entry) => Boolean(entry.running ?? entry.paced ?? entry.scheduled))
      .length;
  }

  open(): void {
    this.#state = 'open';
    for (const [key, entry] of this.#entries) this.#schedule(key, entry);
  }

  add(key: string, depth: Depth = Depth.Full): void {
    const entry = this.#entry(key);
    if (depth === Depth.Full && (entry.paced || entry.next === Depth.Full)) return;
    const waitMs = depth === Depth.Full ? (this.pacer?.reserve() ?? 0) : 0;
    if (waitMs === 0) return this.#ready(key, entry, depth);
    entry.paced = setTimeout(() => {
      entry.paced = undefined;
      this.#ready(key, entry, depth);
    }, waitMs);
  }

  /** Of several timers for one key and depth, the earliest stays. */
  addAfter(key: string, delayMs: number, depth: Depth = Depth.Full): void {
    const { timers } = this.#entry(key);
    const dueAt = performance.now() + delayMs;
    if ((timers.get(depth)?.dueAt ?? Infinity) <= dueAt) return;
    clearTimeout(timers.get(depth)?.timer);
    const fire = (): void => {
      timers.delete(depth);
      this.add(key, depth);
    };
    // Longer delays overflow the timer and would fire at once.
    timers.set(depth, { timer: setTimeout(fire, Math.min(delayMs, 2 ** 31 - 1)), dueAt });
  }

  retry(key: string): void {
    this.addAfter(key, Math.min(FIRST_BACKOFF_MS * 2 ** this.#entry(key).failures++, LAST_BACKOFF_MS));
  }

  succeeded(key: string): void {
    this.#entry(key).failures = 0;
  }

  /** Starts nothing more, and waits for the visits under way. */
  async close(): Promise<void> {
    this.#state = 'closed';
    await Promise.all([...this.#entries.values()].flatMap(({ running }) => running ?? []));
  }

  /** Cancels the timers of an object that is gone. */
  forget(key: string): void {
    const entry = this.#entry(key);
    for (const { timer } of entry.timers.values()) clearTimeout(timer);
    entry.timers.clear();
    entry.failures = 0;
    if (!entry.running && !entry.scheduled && !entry.paced) this.#entries.delete(key);
  }

  #entry(key: string): Entry {
    const entry = this.#entries.get(key) ?? { timers: new Map(), failures: 0 };
    this.#entries.set(key, entry);
    return entry;
  }

  #ready(key: string, entry: Entry, depth: Depth): void {
    entry.next = Math.max(entry.next ?? depth, depth) as Depth;
    this.#schedule(key, entry);
  }

  /** Starts on the next turn of the event loop, so that a batch of watch events makes one visit. */
  #schedule(key: string, entry: Entry): void {
    if (this.#state !== 'open' || entry.running || entry.scheduled || entry.next === undefined) return;
    entry.scheduled = true;
    setImmediate(() => {
      const depth = entry.next;
      entry.scheduled = false;
      entry.next = undefined;
      if (this.#state !== 'open' || depth === undefined) return;
      entry.running = this.visit(key, depth).finally(() => {
        entry.running = undefined;
        this.#schedule(key, entry);
        if (!entry.scheduled && !entry.paced && entry.timers.size === 0) this.#entries.delete(key);
      });
    });
  }
}
