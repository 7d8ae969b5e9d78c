import * as z from 'zod';

const place = z.object({ cluster: z.string(), namespace: z.string() });
export type Place = z.output<typeof place>;

const entry = z.object({
  id: z.string(),
  poolId: z.string(),
  /** Unknown for a token that was imported. */
  secret: z.string().optional(),
  createdAt: z.number(),
  /** Where it has been handed to Pods. */
  places: z.array(place),
  /** Whether it has been in a connection Secret, from which anything may have taken it. */
  published: z.boolean(),
  retiredAt: z.number().optional(),
});
export type Entry = z.output<typeof entry>;

/** All that one AgentToken knows of its tokens. This is a stored format. */
export const ledgerSchema = z.object({
  /** The same for the resource that replaces this one after an orphaning or a restore. */
  lineage: z.string(),
  /** At most one has not been retired. */
  tokens: z.array(entry),
  /** Requests to create a token whose answer was never saved. Each description holds a nonce. */
  intents: z.array(z.object({ description: z.string(), poolId: z.string(), at: z.number() })),
  /** The last few that were revoked under their agents. */
  revoked: z.array(z.string()),
  /** How many tokens in a row someone else has revoked. */
  losses: z.number(),
  /** The annotation values that have been acted on. */
  rotate: z.string().optional(),
  takeOver: z.string().optional(),
});
export type Ledger = z.output<typeof ledgerSchema>;

const REVOKED_KEPT = 10;

export function blankLedger(lineage: string): Ledger {
  return { lineage, tokens: [], intents: [], revoked: [], losses: 0 };
}

export function currentIn(ledger: Ledger | undefined): Entry | undefined {
  return ledger?.tokens.find(({ retiredAt }) => retiredAt === undefined);
}

export function retiringIn(ledger: Ledger | undefined): Entry[] {
  return ledger?.tokens.filter(({ retiredAt }) => retiredAt !== undefined) ?? [];
}

export function withCurrent(ledger: Ledger, token: Entry, now: number): Ledger {
  return { ...ledger, tokens: [...ledger.tokens.map((old) => ({ ...old, retiredAt: old.retiredAt ?? now })), token] };
}

/** The current token is in a connection Secret from now on. */
export function withPublished(ledger: Ledger): Ledger {
  const current = currentIn(ledger);
  return {
    ...ledger,
    tokens: ledger.tokens.map((token) => (token === current ? { ...token, published: true } : token)),
  };
}

export function without(ledger: Ledger, id: string): Ledger {
  return { ...ledger, tokens: ledger.tokens.filter((token) => token.id !== id) };
}

/** For a token that is dead while Pods may still have it, so that their deployments replace them at once. */
export function withRevoked(ledger: Ledger, id: string): Ledger {
  return { ...without(ledger, id), revoked: [...ledger.revoked, id].slice(-REVOKED_KEPT) };
}

/** Takes in tokens that an earlier owner made. If there is no current one, the newest that can serve becomes it. */
export function withInherited(ledger: Ledger, inherited: Entry[], poolId: string, now: number): Ledger {
  const tokens = new Map(ledger.tokens.map((token) => [token.id, token]));
  const candidates = inherited.filter(
    (token) => token.poolId === poolId && token.retiredAt === undefined && !tokens.has(token.id),
  );
  const heir = currentIn(ledger) ?? candidates.sort((a, b) => b.createdAt - a.createdAt)[0];
  for (const token of inherited) {
    const known = tokens.get(token.id);
    tokens.set(token.id, {
      ...token,
      ...known,
      secret: known?.secret ?? token.secret,
      published: token.published || known?.published === true,
      places: uniquePlaces([...(known?.places ?? []), ...token.places]),
      retiredAt: token.id === heir?.id ? undefined : (known?.retiredAt ?? token.retiredAt ?? now),
    });
  }
  return { ...ledger, tokens: [...tokens.values()] };
}

export function uniquePlaces(places: Place[]): Place[] {
  return [...new Map(places.map((at) => [`${at.cluster}/${at.namespace}`, at])).values()];
}
