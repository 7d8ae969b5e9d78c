// Powers of two, so that ranks are exact. They span the largest total at weight 1, and one agent at the largest weight.
const [HIGHEST_RANK, FINEST_RANK] = [2 ** 14, 2 ** -10];

export interface Slot {
  key: string;
  weight: number;
  priority: number;
  /** The fewest that it should get. */
  floor: number;
  /** The most that it can take. */
  cap: number;
  /** Agents that cannot be taken from it, whatever the total. */
  pinned: number;
  /** What it has now. Leave it out for the split that depends on nothing but the settings. */
  previous?: number;
}

/**
 * Splits `total` by floors, then priorities, then weights. Starting from `previous`, it adds and takes only the
 * difference, so nobody moves just to even out weights. Ties go by key, so the order of the slots does not matter.
 */
export function allocate(total: number, slots: Slot[]): Map<string, number> {
  const seats = slots
    .map((slot) => {
      const least = Math.max(slot.pinned, Math.min(slot.floor, slot.cap));
      return { ...slot, least, count: Math.max(least, Math.min(slot.previous ?? 0, slot.cap)) };
    })
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  type Seat = (typeof seats)[number];

  // Sainte-Laguë: the nth agent of a cluster ranks as (n - 1/2) / weight.
  const before = (a: Seat, b: Seat, offset: number): boolean =>
    a.priority === b.priority ? (a.count + offset) / a.weight < (b.count + offset) / b.weight : a.priority < b.priority;
  const taker = (): Seat | undefined =>
    seats.reduce<Seat | undefined>(
      (best, s) => (s.count < s.cap && (!best || before(s, best, 0.5)) ? s : best),
      undefined,
    );
  const giver = (keep: 'least' | 'pinned'): Seat | undefined =>
    seats.reduce<Seat | undefined>(
      (worst, s) => (s.count > s[keep] && !(worst && before(s, worst, -0.5)) ? s : worst),
      undefined,
    );

  const seated = (): number => seats.reduce((all, { count }) => all + count, 0);
  for (let first; total - seated() > seats.length && (first = taker());) {
    const tier = seats.filter(({ priority }) => priority === first.priority);
    growTogether(tier, total - seated());
    if (tier.some(({ count, cap }) => count < cap)) break;
  }
  let sum = seated();
  for (let seat; sum < total && (seat = taker()); sum++) seat.count++;
  for (let seat; sum > total && (seat = giver('least') ?? giver('pinned')); sum--) seat.count--;
  for (let from, to; (from = giver('least')) && (to = taker()) && to.priority < from.priority;) {
    from.count--;
    to.count++;
  }
  return new Map(seats.map(({ key, count }) => [key, count]));
}

/** Adds up to `extra` agents at once, by finding the rank up to which adding them one by one would get. */
function growTogether(tier: (Slot & { count: number })[], extra: number): void {
  const countAt = ({ count, cap, weight }: (typeof tier)[number], rank: number): number =>
    Math.max(count, Math.min(cap, Math.floor(rank * weight + 0.5)));
  const fits = (rank: number): boolean =>
    tier.reduce((added, seat) => added + countAt(seat, rank) - seat.count, 0) <= extra;
  let rank = 0;
  for (let step = HIGHEST_RANK; step >= FINEST_RANK; step /= 2) if (fits(rank + step)) rank += step;
  for (const seat of tier) seat.count = countAt(seat, rank);
}
