/** A place at which the provider dies: one of its writes, before or after that takes effect. */
export interface Point {
  /** Such as `PUT secrets tfagents-ledger-token #2`, for the second such write of an operation. */
  write: string;
  side: 'before' | 'after';
}

/** Whether a request may go on. A dropped one loses its connection. */
export type Verdict = 'drop' | undefined;

/**
 * Every write for one scenario passes here. From the chosen point on, none is let through or answered, so for this
 * scenario the provider is dead already. That lets many scenarios, each at its own point, share one real kill.
 */
export class Gate {
  /** The writes of the present operation, in order of arrival. */
  writes: string[] = [];
  lastWriteAt = 0;
  /** Resolves when the point is reached. */
  reached: Promise<void> = Promise.resolve();
  #point: Point | undefined;
  #markReached = (): void => undefined;
  #frozen: { until: Promise<Verdict>; end: (verdict: Verdict) => void } | undefined;

  get frozen(): boolean {
    return this.#frozen !== undefined;
  }

  /** Starts counting writes afresh. */
  arm(point?: Point): void {
    this.writes = [];
    this.#point = point;
    this.reached = new Promise((resolve) => (this.#markReached = resolve));
  }

  /** Names a write that has just arrived. */
  admit(label: string): string {
    const write = `${label} #${this.writes.filter((earlier) => earlier.startsWith(`${label} #`)).length + 1}`;
    this.writes.push(write);
    this.lastWriteAt = Date.now();
    return write;
  }

  async pass(write: string, side: Point['side']): Promise<Verdict> {
    if (this.#point?.write === write && this.#point.side === side) {
      let end: (verdict: Verdict) => void = () => undefined;
      this.#frozen = { until: new Promise((resolve) => (end = resolve)), end };
      this.#markReached();
    }
    return this.#frozen?.until;
  }

  /** Call this once the provider is dead. What it had sent in the meantime is lost. */
  thaw(): void {
    this.#frozen?.end('drop');
    this.#frozen = this.#point = undefined;
  }
}
