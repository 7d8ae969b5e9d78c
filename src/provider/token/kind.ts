import type { PoolObservation, PoolParameters } from '../../../apis/agent-pool';
import type { TokenObservation, TokenParameters } from '../../../apis/agent-token';
import { EXTERNAL_NAME } from '../../../apis/names';
import type { Sites } from '../deployment/sites';
import { isDeleting } from '../kube/objects';
import { available, holds, notReady, timestamp } from '../runtime/conditions';
import type { ConnectionSecrets } from '../runtime/connection-secrets';
import { Waiting } from '../runtime/errors';
import type { Home } from '../runtime/home';
import type { ManagedKind, Observation } from '../runtime/kind';
import { annotationOf, type Managed, may, uidOf } from '../runtime/managed';
import { poolIdOf, resolvePool } from '../runtime/references';
import type { Store } from '../runtime/store';
import type { DeploymentResource } from '../scaling/group';
import { Book, type TokenPass } from './book';
import { findInheritance, type Inheritance } from './inheritance';
import { blankLedger, currentIn, type Entry, type Ledger, retiringIn, withInherited, withPublished } from './ledger';
import type { Ledgers } from './ledgers';
import { mint, reasonToRotate, settleIntents } from './minting';
import { forgetVacatedPlaces, retire } from './retirement';
import { isMissing, noticeRevokedElsewhere, revokeForLostCluster, revokeLeaked } from './revocation';
import { awaitUsers, type Role, roleOf } from './role';

export type TokenResource = Managed<TokenParameters, TokenObservation>;

interface Services {
  home: Home;
  pools: Store<PoolParameters, PoolObservation>;
  tokens: Store<TokenParameters, TokenObservation>;
  ledgers: Ledgers;
  sites: Sites;
  secrets: ConnectionSecrets;
  usersOf: (token: TokenResource) => DeploymentResource[];
}

interface Found {
  book: Book;
  role: Role;
  inheritance?: Inheritance;
  /** The current token, if HCP Terraform no longer shows it. */
  missing?: Entry;
}

/** A token with which agents join a pool. Its external name is the current token's ID. */
export class TokenKind implements ManagedKind<TokenParameters, TokenObservation, Found> {
  constructor(private readonly services: Services) {}

  resolve(resource: TokenResource): Partial<TokenParameters> | undefined {
    return resolvePool(resource, this.services.pools);
  }

  async observe(pass: TokenPass): Promise<Observation<Found>> {
    const { resource, connection } = pass;
    const { home, ledgers, sites, tokens, secrets, usersOf } = this.services;
    await connection.allowPoolId(poolIdOf(resource));
    const book = new Book(pass, ledgers, usersOf(resource));
    const role = roleOf(book, sites);
    if (role === 'peer') {
      pass.report({ verdicts: [available('another control plane has its own token')] });
      return { exists: true, external: { book, role }, due: true };
    }
    if (role === 'local' && !isDeleting(resource)) awaitUsers(book, sites);

    const inheritance = await findInheritance(book, {
      controlPlane: home.id,
      ledgers,
      sites,
      tokenExists: (uid) => tokens.byUid(uid) !== undefined,
      published: () => secrets.published(resource, 'token'),
    });
    if (role === 'lost') {
      pass.report({ verdicts: [notReady('Unavailable', 'its cluster is lost')] });
      return { exists: true, external: { book, role, inheritance }, due: true };
    }

    const known = book.ledger ?? blankLedger(book.lineage);
    const ledger = withInherited(known, inheritance.tokens, poolIdOf(resource), Date.now());
    const current = currentIn(ledger);
    // After a failure even a light pass asks, or it would report a token as fine that is waiting to be replaced.
    const doubted = pass.full || !book.ledger || !holds(resource.status?.conditions, 'Synced');
    const missing =
      current && doubted && !isDeleting(resource) && (await isMissing(book, current)) ? current : undefined;
    if (!missing) await announce(pass, ledger);
    const external = { book, role, inheritance, missing };
    return { exists: current !== undefined && !missing, external, externalName: current?.id, due: true };
  }

  async create(pass: TokenPass, found: Found): Promise<string> {
    const { book, missing } = found;
    await catchUp(found);
    const id = await mint(book, this.services.home.id, missing);
    if (missing) pass.events.warn('TokenReplaced', `Replaced token "${missing.id}", which someone else had revoked`);
    await announce(pass, book.ledger);
    return id;
  }

  async update(pass: TokenPass, found: Found): Promise<void> {
    const { book, role } = found;
    const { id: controlPlane } = this.services.home;
    await catchUp(found);
    if (role !== 'local') return;

    const reason = await reasonToReplace(book);
    if (reason && may(pass.resource, 'Create')) {
      const id = await mint(book, controlPlane);
      await pass.annotate({ [EXTERNAL_NAME]: id });
      pass.events.normal('TokenRotated', `Made token "${id}" to replace the last, because ${reason}`);
    }
    // A connection Secret that was added later publishes a token that had been for our Pods alone.
    if (pass.resource.spec.writeConnectionSecretToRef) await book.change(withPublished);
    // The new token goes out before any old one is revoked, and status then drops those that were.
    await announce(pass, book.ledger);
    if (pass.full) await noticeRevokedElsewhere(book);
    for (const token of book.ledger?.tokens ?? []) await forgetVacatedPlaces(book, token, controlPlane);
    for (const token of retiringIn(book.ledger)) await retire(book, token, controlPlane);
    await announce(pass, book.ledger);
  }

  async delete(pass: TokenPass, found: Found): Promise<'deleted' | 'orphaned'> {
    const { book, role } = found;
    await catchUp(found);
    const needs = [];
    for (const token of book.ledger?.tokens ?? []) needs.push(await retire(book, token, this.services.home.id));
    if (book.ledger?.intents.length) needs.push('waiting to see whether an unanswered request made a token');
    const need = needs.find(Boolean);
    if (need) throw new Waiting(need);
    await this.services.ledgers.remove(uidOf(pass.resource));
    return role === 'peer' ? 'orphaned' : 'deleted';
  }
}

/** What every step begins with: taking in earlier owners' tokens, and revoking those that cannot wait. */
async function catchUp({ book, role, inheritance }: Found): Promise<void> {
  if (inheritance) await book.inherit(inheritance);
  await (role === 'lost' ? revokeForLostCluster(book) : revokeLeaked(book));
  await settleIntents(book);
}

async function reasonToReplace(book: Book): Promise<string | undefined> {
  const current = currentIn(book.ledger);
  if (!current) return 'it was revoked';
  // An imported token never had a value here, and stays until it is rotated.
  const madeByUs = annotationOf(book.pass.resource, 'crossplane.io/external-create-succeeded') !== undefined;
  return !current.secret && madeByUs ? 'its value was lost' : reasonToRotate(book, current);
}

async function announce(pass: TokenPass, ledger: Ledger | undefined): Promise<void> {
  const current = currentIn(ledger);
  if (!current) return;
  const { id, poolId, secret, createdAt } = current;
  const retiring = retiringIn(ledger).map((token) => token.id);
  const atProvider = { id, createdAt: timestamp(createdAt), retiring: retiring.length > 0 ? retiring : undefined };
  await pass.publish({ ...(secret && { token: secret }), address: pass.connection.address, agentPoolId: poolId });
  pass.report({ atProvider, verdicts: [available()] });
}
