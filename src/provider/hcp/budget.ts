/** Who waits: the scaler's readings and everything else take turns, so that neither can starve the other. */
export type Lane = 'scaling' | 'other';

export interface Rate {
  requests: number;
  perMs: number;
}

/** Lets at most `rate.requests` start in any window of `rate.perMs`, and none while the server has told us to wait. */
export class Budget {
  readonly #waiting: Record<Lane, (() => void)[]> = { scaling: [], other: [] };
  #starts: number[] = [];
  #pausedUntil = 0;
  #lastLane: Lane = 'other';
  #timer: NodeJS.Timeout | undefined;

  constructor(public rate: Rate) {}

  take(lane: Lane): Promise<void> {
    return new Promise((resolve) => {
      this.#waiting[lane].push(resolve);
      this.#admit();
    });
  }

  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + ms);
  }

  /** How long a request would wait if it were the only one. */
  waitMs(): number {
    const oldest = this.#starts.at(-this.rate.requests) ?? -Infinity;
    return Math.max(0, Math.max(this.#pausedUntil, oldest + this.rate.perMs) - performance.now());
  }

  #admit(): void {
    const { scaling, other } = this.#waiting;
    while (scaling.length + other.length > 0) {
      const waitMs = this.waitMs();
      if (waitMs > 0) {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#admit(), waitMs);
        return;
      }
      this.#lastLane = other.length === 0 || (scaling.length > 0 && this.#lastLane === 'other') ? 'scaling' : 'other';
      this.#starts = [...this.#starts, performance.now()].slice(-this.rate.requests);
      this.#waiting[this.#lastLane].shift()?.();
    }
  }
}

export interface Budgets {
  general: Budget;
  runList: Budget;
}

/** A third of the 30 a second that a user has, since the user's other automation shares them. */
const GENERAL_PER_SECOND = 10;
/** Requests reach the server unevenly, so our windows are a little longer than its own. */
const MARGIN = 1.1;
const RUN_LIST_MARGIN = 1.02;

/** This control plane's part of both limits. Run lists are evenly spaced: a burst would leave us blind afterwards. */
export function ratesFor(runListsPerMinute: number, controlPlanes: number): Record<keyof Budgets, Rate> {
  const perSecond = GENERAL_PER_SECOND / controlPlanes;
  const requests = Math.max(1, Math.floor(perSecond));
  return {
    general: { requests, perMs: (requests / perSecond) * 1_000 * MARGIN },
    runList: { requests: 1, perMs: (60_000 / runListsPerMinute) * controlPlanes * RUN_LIST_MARGIN },
  };
}

export function createBudgets(rates = ratesFor(20, 1)): Budgets {
  return { general: new Budget(rates.general), runList: new Budget(rates.runList) };
}
