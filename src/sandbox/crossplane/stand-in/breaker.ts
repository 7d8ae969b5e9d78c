const CAPACITY = 100;
const REFILL_PER_MS = 1 / 1_000;
const OPEN_MS = 300_000;
const PROBE_INTERVAL_MS = 30_000;
/** Crossplane sets a new composite up in about five more writes than the stand-in does. */
const SET_UP_COST = 10;

/** One composite's budget of watch events, as in Crossplane 2.3. An update counts as two events. */
export class Breaker {
  /** The object whose event opened the circuit, while it is open. */
  openedBy: string | undefined;
  #tokens = CAPACITY - SET_UP_COST;
  #refilledAt: number | undefined;
  #openedAt = 0;
  #probedAt = 0;

  /** Counts one event, and says whether it may trigger a reconcile. Those that may not are never replayed. */
  admit(source: string, now = Date.now()): boolean {
    this.#tokens = Math.min(CAPACITY, this.#tokens + (now - (this.#refilledAt ?? now)) * REFILL_PER_MS);
    this.#refilledAt = now;

    let admitted = true;
    if (this.openedBy !== undefined) {
      admitted = now > this.#probedAt + PROBE_INTERVAL_MS;
      if (admitted) this.#probedAt = now;
      if (now < this.#openedAt + OPEN_MS) return admitted;
      this.openedBy = undefined;
    }

    if (this.#tokens >= 1) this.#tokens -= 1;
    else {
      this.openedBy = source;
      this.#openedAt = this.#probedAt = now;
    }
    return admitted;
  }
}
