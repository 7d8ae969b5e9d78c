export interface Lengths {
  planMs: number;
  applyMs: number;
}

export interface Limits {
  slots: number;
  /** From asking for a Pod to its agent having a job. */
  readyMs: number;
}

/**
 * When the batch would end under a scaler that knew the queue without asking and refilled each slot the instant it fell
 * free. Jobs go in the order in which they were queued, as the service hands them out: all plans, then the applies.
 */
export function idealBatchMs(runs: Lengths[], { slots, readyMs }: Limits): number {
  const freeAt = Array.from({ length: slots }, () => 0);
  const place = (queuedAt: number, lengthMs: number): number => {
    const slot = freeAt.indexOf(Math.min(...freeAt));
    return (freeAt[slot] = Math.max(freeAt[slot] ?? 0, queuedAt) + readyMs + lengthMs);
  };
  const applies = runs.map(({ planMs, applyMs }) => ({ queuedAt: place(0, planMs), applyMs }));
  for (const { queuedAt, applyMs } of applies.sort((a, b) => a.queuedAt - b.queuedAt)) place(queuedAt, applyMs);
  return Math.max(...freeAt);
}
