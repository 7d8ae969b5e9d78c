import { REVOKE } from '../../../apis/names';
import { annotationOf } from '../runtime/managed';
import type { Book } from './book';
import { currentIn, type Entry, retiringIn, withRevoked } from './ledger';

// Tokens that end while agents may still have them. For those that end because nothing needs them, see retirement.ts.

/** The annotation reaches all of a fleet's tokens, and only the one that has that ID acts. */
export async function revokeLeaked(book: Book): Promise<void> {
  const leaked = book.ledger?.tokens.find(({ id }) => id === annotationOf(book.pass.resource, REVOKE));
  if (leaked) await revokeNow(book, leaked, 'the revoke annotation asks');
}

export async function revokeForLostCluster(book: Book): Promise<void> {
  for (const token of book.ledger?.tokens ?? []) await revokeNow(book, token, 'its cluster is lost');
}

/** Whether HCP Terraform no longer shows the token. A 404 for the token alone would not be enough to go by. */
export async function isMissing(book: Book, { id, poolId }: Entry): Promise<boolean> {
  if (await book.pass.connection.hcp.tokens.peek(id)) return false;
  return !(await book.listed(poolId)).some((token) => token.id === id);
}

/** While a rollout is stuck, the agents that serve have a replaced token. If someone revokes it, they need the current. */
export async function noticeRevokedElsewhere(book: Book): Promise<void> {
  const current = currentIn(book.ledger);
  const replaced = retiringIn(book.ledger).filter(({ poolId }) => poolId === current?.poolId);
  if (!current || replaced.length === 0) return;
  const listed = new Set((await book.listed(current.poolId)).map(({ id }) => id));
  // A list that shows one of our tokens is not hiding the others.
  if (!listed.has(current.id)) return;
  for (const { id } of replaced.filter((token) => !listed.has(token.id))) {
    await book.change((ledger) => withRevoked(ledger, id));
    book.pass.events.warn('TokenReplaced', `Gave up the earlier token "${id}", which someone else had revoked`);
  }
}

async function revokeNow(book: Book, token: Entry, because: string): Promise<void> {
  await book.revoke(token);
  await book.change((ledger) => withRevoked(ledger, token.id));
  book.pass.events.warn('TokenRevoked', `Revoked token "${token.id}" at once, because ${because}`);
}
