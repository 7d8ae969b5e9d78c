/** Who waits: the scaler's readings and everything else take turns, so that neither can starve the other. */
export type Lane = 'scaling' | 'other';

export interface Rate {
  requests: number;
  perMs: number;
}

/** A request that is unanswered for this long has arrived or never will, and must not hold up the others. */
const ARRIVED_AFTER_MS = 2_000;

/** When a request counts as made. */
interface Turn {
  at: number;
}

/** Lets at most `rate.requests` start in any window of `rate.perMs`, and none while the server has told us to wait. */
export class Budget {
  readonly #waiting: Record<Lane, ((turn: Turn) => void)[]> = { scaling: [], other: [] };
  #turns: Turn[] = [];
  #pausedUntil = 0;
  #lastLane: Lane = 'other';
  #timer: NodeJS.Timeout | undefined;

  constructor(public rate: Rate) {}

  /** Waits for a turn, which counts from now unless its holder moves it on. */
  take(lane: Lane): Promise<Turn> {
    return new Promise((resolve) => this.#enqueue(lane, resolve));
  }

  /** Sends in a turn that counts from the answer, so that requests which are delayed on the way cannot arrive in a bunch. */
  async spend<T>(lane: Lane, send: () => Promise<T>): Promise<T> {
    const turn = await new Promise<Turn>((resolve) =>
      this.#enqueue(lane, (given) => resolve(Object.assign(given, { at: given.at + ARRIVED_AFTER_MS }))),
    );
    try {
      return await send();
    } finally {
      turn.at = Math.min(turn.at, performance.now());
      this.#admit();
    }
  }

  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + ms);
  }

  /** How long a request would wait if it were the only one. */
  waitMs(): number {
    const times = this.#turns.map(({ at }) => at).sort((a, b) => b - a);
    return Math.max(0, Math.max(this.#pausedUntil, this.earliestAfter(times)) - performance.now());
  }

  /** How long a turn bears on later ones. */
  protected get windowMs(): number {
    return this.rate.perMs;
  }

  /** `times` are those of the recent turns, newest first. */
  protected earliestAfter(times: number[]): number {
    return (times[this.rate.requests - 1] ?? -Infinity) + this.rate.perMs;
  }

  #enqueue(lane: Lane, start: (turn: Turn) => void): void {
    this.#waiting[lane].push(start);
    this.#admit();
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
      const turn = { at: performance.now() };
      this.#turns = [...this.#turns.filter(({ at }) => at + this.windowMs > turn.at), turn];
      this.#waiting[this.#lastLane].shift()?.(turn);
    }
  }
}

/** The shortest and the longest gap between two run lists, as parts of the even spacing. */
const GAPS = { shortest: 1 / 3, longest: 1.2 };

/**
 * Averages one request in `rate.perMs` over every minute. Turns that were left unused may be spent in quick succession,
 * but only so many that the gaps afterwards stay short: spending them all would leave us blind for the rest of the minute.
 */
class RunListBudget extends Budget {
  get #turnsInWindow(): number {
    return Math.ceil(60_000 / this.rate.perMs);
  }

  protected override get windowMs(): number {
    return this.#turnsInWindow * this.rate.perMs;
  }

  protected override earliestAfter(times: number[]): number {
    const { perMs } = this.rate;
    // Each recent turn must have left the window by the time that the longest gaps would fill it.
    const bounds = times.map(
      (at, age) => at + this.windowMs - Math.max(0, this.#turnsInWindow - 1 - age) * perMs * GAPS.longest,
    );
    return Math.max((times[0] ?? -Infinity) + perMs * GAPS.shortest, ...bounds);
  }
}

export interface Budgets {
  general: Budget;
  runList: Budget;
}

/** A third of the 30 a second that a user has, since the user's other automation shares them. */
const GENERAL_PER_SECOND = 10;
/** Run lists count from their start, or a slow answer would delay the next. They arrive unevenly, hence the margin. */
const RUN_LIST_MARGIN = 1.02;

/** This control plane's part of both limits. */
export function ratesFor(runListsPerMinute: number, controlPlanes: number): Record<keyof Budgets, Rate> {
  const perSecond = GENERAL_PER_SECOND / controlPlanes;
  const requests = Math.max(1, Math.floor(perSecond));
  return {
    general: { requests, perMs: (requests * controlPlanes * 1_000) / GENERAL_PER_SECOND },
    runList: { requests: 1, perMs: (60_000 / runListsPerMinute) * controlPlanes * RUN_LIST_MARGIN },
  };
}

export function createBudgets(rates = ratesFor(20, 1)): Budgets {
  return { general: new Budget(rates.general), runList: new RunListBudget(rates.runList) };
}
