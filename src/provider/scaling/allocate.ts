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

  let sum = seats.reduce((all, { count }) => all + count, 0);
  for (let seat; sum < total && (seat = taker()); sum++) seat.count++;
  for (let seat; sum > total && (seat = giver('least') ?? giver('pinned')); sum--) seat.count--;
  for (let from, to; (from = giver('least')) && (to = taker()) && to.priority < from.priority;) {
    from.count--;
    to.count++;
  }
  return new Map(seats.map(({ key, count }) => [key, count]));
}
