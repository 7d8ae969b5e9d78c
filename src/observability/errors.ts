/** One line for an error and its causes, from general to specific. */
export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // A connection that was tried on several addresses fails with an empty message.
  const own = error.message || (error instanceof AggregateError ? messageOf(error.errors[0]) : error.name);
  return error.cause === undefined ? own : `${own}: ${messageOf(error.cause)}`;
}

/** Names the first three of a list, sorted so that the same problem always reads the same. */
export function firstFew(items: readonly string[]): string {
  const named = items.toSorted().slice(0, 3).join(', ');
  return items.length > 3 ? `${named} and ${items.length - 3} more` : named;
}
