import { durationMs } from '../../../apis/duration';
import { ROTATE } from '../../../apis/names';
import { HcpError } from '../hcp/errors';
import { annotationOf } from '../runtime/managed';
import { poolIdOf } from '../runtime/references';
import type { Book } from './book';
import { newDescription } from './description';
import { type Entry, type Ledger, retiringIn, withCurrent, withRevoked } from './ledger';

/** A request that timed out may still take effect, so its intent is kept this long. */
const INTENT_SETTLES_MS = 45_000;
const RECHECK_MS = 10_000;
const FIRST_LOSS_BACKOFF_MS = 10_000;
const LONGEST_LOSS_BACKOFF_MS = 600_000;
const LOSSES_FORGOTTEN_MS = 3_600_000;

/** Makes a token and retires the one before. `lost` is that one, if someone else has revoked it. */
export async function mint(book: Book, controlPlane: string, lost?: Entry): Promise<string> {
  const { resource, connection } = book.pass;
  const poolId = poolIdOf(resource);
  const losses = lost && Date.now() - lost.createdAt < LOSSES_FORGOTTEN_MS ? (book.ledger?.losses ?? 0) : 0;
  // Something that revokes every foreign token, as the operator does, must not be fed a new one each second.
  const waitMs =
    lost && losses > 0
      ? lost.createdAt + Math.min(FIRST_LOSS_BACKOFF_MS * 2 ** (losses - 1), LONGEST_LOSS_BACKOFF_MS) - Date.now()
      : 0;
  if (waitMs > 0)
    throw new Error(
      'something else keeps revoking our tokens, so the next is delayed; is the operator managing this pool?',
    );

  const description = newDescription(resource, controlPlane);
  const settle = (ledger: Ledger): Ledger => withoutIntent(ledger, description);
  await book.change((ledger) => ({ ...ledger, intents: [...ledger.intents, { description, poolId, at: Date.now() }] }));
  const { id, secret } = await connection.hcp.tokens.create(poolId, description).catch(async (error: Error) => {
    if (error.cause instanceof HcpError && error.cause.status < 500) await book.change(settle);
    throw error;
  });
  const token = {
    id,
    secret,
    poolId,
    createdAt: Date.now(),
    places: [],
    published: resource.spec.writeConnectionSecretToRef !== undefined,
  };
  // Only now is a missing token known to be revoked and not hidden: an API token that may create one may see them all.
  await book.change((ledger) => ({
    ...withCurrent(settle(lost ? withRevoked(ledger, lost.id) : ledger), token, Date.now()),
    losses: lost ? losses + 1 : 0,
    rotate: annotationOf(resource, ROTATE) ?? ledger.rotate,
  }));
  return id;
}

/** Revokes tokens whose creation was never answered. Nobody has their values, so nothing runs on them. */
export async function settleIntents(book: Book): Promise<void> {
  const { pools, tokens } = book.pass.connection.hcp;
  for (const { description, poolId, at } of book.ledger?.intents ?? []) {
    const expired = Date.now() - at > INTENT_SETTLES_MS;
    const stray = (await book.listed(poolId)).find((token) => token.description === description);
    if (stray) {
      if (await stillUnsaved(book, description)) await tokens.revoke(stray.id);
    } else if (expired) await pools.provePermission();
    else {
      book.pass.revisit(RECHECK_MS);
      continue;
    }
    await book.change((ledger) => withoutIntent(ledger, description));
  }
}

/**
 * The write that saves a token can take effect with no answer, and before the cache shows it. Renewing the intent either
 * finds that it has, or changes the ledger's version so that it never can.
 */
async function stillUnsaved(book: Book, description: string): Promise<boolean> {
  await book.change((ledger) => ({
    ...ledger,
    intents: ledger.intents.map((intent) =>
      intent.description === description ? { ...intent, at: Date.now() } : intent,
    ),
  }));
  return book.ledger?.intents.some((intent) => intent.description === description) ?? false;
}

function withoutIntent(ledger: Ledger, description: string): Ledger {
  return { ...ledger, intents: ledger.intents.filter((intent) => intent.description !== description) };
}

/** Why the current token should be replaced now, if it should. */
export async function reasonToRotate(book: Book, current: Entry): Promise<string | undefined> {
  const { resource, connection } = book.pass;
  if (current.poolId !== poolIdOf(resource)) return 'the pool has changed';
  const interval = resource.spec.forProvider.rotation?.interval;
  const dueInMs = interval ? current.createdAt + durationMs(interval) - Date.now() : Infinity;
  const requested = (annotationOf(resource, ROTATE) ?? book.ledger?.rotate) !== book.ledger?.rotate;
  if (dueInMs > 0 && !requested) {
    book.pass.revisit(dueInMs);
    return undefined;
  }
  // While a rollout is stuck, further rotations would only pile up tokens that nothing uses.
  if (retiringIn(book.ledger).length > 0 && !(await connection.hcp.tokens.peek(current.id))?.used) {
    book.pass.revisit(RECHECK_MS);
    return undefined;
  }
  return requested ? 'a rotation was requested' : 'its rotation interval has passed';
}
