import { TAKE_OVER } from '../../../apis/names';
import { heldTokens } from '../deployment/secrets';
import type { Sites } from '../deployment/sites';
import type { Token } from '../hcp/tokens';
import { isDeleting } from '../kube/objects';
import { annotationOf, externalNameOf, uidOf } from '../runtime/managed';
import { poolIdOf } from '../runtime/references';
import type { Book } from './book';
import { descriptionText, fleetMark, markIn } from './description';
import type { Entry, Ledger } from './ledger';
import type { Ledgers } from './ledgers';

/** Tokens that exist already and should be this resource's. */
export interface Inheritance {
  tokens: Entry[];
  /** Ledgers whose AgentToken is gone, by its UID. */
  orphans: Map<string, Ledger>;
  takeOver?: string;
}

export interface Sources {
  controlPlane: string;
  ledgers: Ledgers;
  sites: Sites;
  tokenExists: (uid: string) => boolean;
  /** The value in the resource's connection Secret. */
  published: () => string | undefined;
}

/** Finds what an orphaning, a restore, a lost ledger, an import or another control plane has left behind. */
export async function findInheritance(book: Book, sources: Sources): Promise<Inheritance> {
  const { ledgers, sites, tokenExists } = sources;
  const { resource } = book.pass;
  const isOrphan = (owner: string): boolean => owner !== uidOf(resource) && !tokenExists(owner);
  const orphans = new Map<string, Ledger>();
  if (!book.ledger && !isDeleting(resource)) {
    for (const [owner, ledger] of ledgers.all())
      if (ledger.lineage === book.lineage && isOrphan(owner)) orphans.set(owner, ledger);
  }

  const held: Entry[] = [];
  for (const site of book.users.map((user) => sites.get(user))) {
    if (site?.ownership !== 'ours' || !site.target) continue;
    const places = [{ cluster: site.cluster, namespace: site.target.namespace }];
    for (const token of heldTokens(site.target, site.prefix)) {
      const owner = ledgers.ownerOf(token.id);
      const ledger = owner && ledgers.of(owner);
      if (!owner) held.push({ ...token, places, published: resource.spec.writeConnectionSecretToRef !== undefined });
      else if (ledger && isOrphan(owner)) orphans.set(owner, ledger);
    }
  }

  const tokens = [...[...orphans.values()].flatMap((ledger) => ledger.tokens), ...held];
  const takeOver = annotationOf(resource, TAKE_OVER);
  const asked = takeOver !== undefined && takeOver !== sources.controlPlane && takeOver !== book.ledger?.takeOver;
  // Until every cluster has shown what it holds, a token that Pods use would pass for one that was left over.
  const takingOver = asked && book.users.every((user) => (sites.get(user)?.ownership ?? 'foreign') !== 'foreign');
  if (!book.ledger && externalNameOf(resource)) tokens.push(...(await named(book, sources, tokens)));
  if (takingOver) tokens.push(...(await leftBy(takeOver, book, tokens)));
  return { tokens, orphans, takeOver: takingOver ? takeOver : undefined };
}

function entryFor({ id, createdAt }: Token, book: Book, retiredAt?: number): Entry {
  return {
    id,
    poolId: poolIdOf(book.pass.resource),
    createdAt: createdAt || Date.now(),
    places: [],
    published: true,
    retiredAt,
  };
}

/** The tokens that the resource itself names: one to import, or those of a ledger that was lost. */
async function named(book: Book, { controlPlane, ledgers, published }: Sources, found: Entry[]): Promise<Entry[]> {
  const { resource } = book.pass;
  const id = externalNameOf(resource);
  const listed = await book.listed(poolIdOf(resource));
  const isNew = (token: Token): boolean => !found.some((entry) => entry.id === token.id);
  const isOurs = (token: Token): boolean => {
    const mark = markIn(token.description);
    return mark?.controlPlane === controlPlane && mark.fleet === fleetMark(resource) && !ledgers.ownerOf(token.id);
  };
  const retiring = listed.filter(
    (token) => resource.status?.atProvider?.retiring?.includes(token.id) && isOurs(token) && isNew(token),
  );
  const entries = retiring.map((token) => entryFor(token, book, Date.now()));

  const current = listed.find((token) => token.id === id);
  if (!current) {
    if (annotationOf(resource, 'crossplane.io/external-create-succeeded') || isDeleting(resource)) return entries;
    throw new Error(`agent pool "${poolIdOf(resource)}" has no token "${id}" to import`);
  }
  if (!isNew(current)) return entries;
  if ((markIn(current.description) || ledgers.ownerOf(current.id)) && !isOurs(current)) {
    if (isDeleting(resource)) return entries;
    throw new Error(`token "${id}" belongs to another AgentToken, and cannot be imported`);
  }
  return [...entries, { ...entryFor(current, book), secret: published() }];
}

/** Another control plane's tokens that no cluster holds. Their values went with it, so they can only be retired. */
async function leftBy(controlPlane: string, book: Book, found: Entry[]): Promise<Entry[]> {
  const { resource } = book.pass;
  const descriptions = new Set<string>();
  return (await book.listed(poolIdOf(resource))).flatMap((token) => {
    const mark = markIn(token.description);
    // Of two tokens with one nonce, the later is someone's copy.
    const original = !descriptions.has(token.description);
    descriptions.add(token.description);
    const theirs =
      mark?.controlPlane === controlPlane &&
      mark.fleet === fleetMark(resource) &&
      mark.text === descriptionText(resource);
    const known = [...found, ...(book.ledger?.tokens ?? [])].some(({ id }) => id === token.id);
    const published = resource.spec.writeConnectionSecretToRef !== undefined;
    return original && theirs && !known ? { ...entryFor(token, book, Date.now()), published } : [];
  });
}
