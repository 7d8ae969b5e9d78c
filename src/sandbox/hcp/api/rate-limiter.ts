import { entry } from '../model/world';
import type { Switches } from '../switches';

export interface RateLimits {
  perSecond: number;
  runListsPerMinute: number;
}

export interface Verdict {
  allowed: boolean;
  headers: Record<string, string>;
}

type Policy = Omit<Switches['runListBudget'], 'sharedBy'> & { limit: number; windowMs: number };

/** The general limit, and the run list's on top of it. */
export class RateLimiter {
  /** The times of the requests that count against each budget. */
  readonly #spent = new Map<string, number[]>();

  constructor(
    readonly limits: RateLimits,
    private readonly switches: Switches,
  ) {}

  admit(user: string, isRunList: boolean): Verdict {
    const general = this.#spend(`general/${user}`, {
      limit: this.limits.perSecond,
      windowMs: 1_000,
      window: 'fixed',
      refusalsCount: false,
      resetHeader: true,
    });
    if (!general.allowed || !isRunList) return general;
    const { sharedBy, ...policy } = this.switches.runListBudget;
    const budget = sharedBy === 'user' ? `runs/${user}` : 'runs';
    return this.#spend(budget, { ...policy, limit: this.limits.runListsPerMinute, windowMs: 60_000 });
  }

  #spend(budget: string, { limit, windowMs, window, refusalsCount, resetHeader }: Policy): Verdict {
    if (limit === Infinity) return { allowed: true, headers: {} };
    const now = Date.now();
    const times = entry(this.#spent, budget, () => []);
    // A fixed window opens with its first request and forgets them all together.
    while (now - (times[0] ?? now) >= windowMs) times.splice(0, window === 'fixed' ? times.length : 1);
    const allowed = times.length < limit;
    if (allowed || refusalsCount) times.push(now);
    const nextToExpire = times[window === 'fixed' ? 0 : Math.max(0, times.length - limit)] ?? now;
    const resetSeconds = resetHeader ? (nextToExpire + windowMs - now) / 1_000 : undefined;
    return { allowed, headers: rateHeaders(limit, Math.max(0, limit - times.length), resetSeconds) };
  }
}

export function rateHeaders(limit: number, remaining: number, resetSeconds?: number): Record<string, string> {
  return {
    'X-RateLimit-Limit': String(limit),
    'X-RateLimit-Remaining': String(remaining),
    ...(resetSeconds !== undefined && { 'X-RateLimit-Reset': resetSeconds.toFixed(3) }),
  };
}
