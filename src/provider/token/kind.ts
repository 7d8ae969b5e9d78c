import type { PoolObservation, PoolParameters } from '../../../apis/agent-pool';
import type { TokenObservation, TokenParameters } from '../../../apis/agent-token';
import { EXTERNAL_NAME, REVOKE } from '../../../apis/names';
import type { Sites } from '../deployment/sites';
import { isDeleting } from '../kube/objects';
import { available, notReady, timestamp } from '../runtime/conditions';
import type { ConnectionSecrets } from '../runtime/connection-secrets';
import { Conflict, Waiting } from '../runtime/errors';
import type { Home } from '../runtime/home';
import type { ManagedKind, Observation } from '../runtime/kind';
import { ageMs, annotationOf, externalNameOf, type Managed, may, uidOf } from '../runtime/managed';
import { poolIdOf, resolvePool } from '../runtime/references';
import type { Store } from '../runtime/store';
import type { DeploymentResource } from '../scaling/group';
import { Book, type TokenPass } from './book';
import { findInheritance, type Inheritance } from './inheritance';
import { currentIn, type Entry, type Ledger, retiringIn, withInherited, withRevoked } from './ledger';
import type { Ledgers } from './ledgers';
import { mint, reasonToRotate, settleIntents } from './minting';
import { retire } from './retirement';

/** How long a token that only a deployment could use waits for that deployment to be created. */
const USER_ARRIVES_MS = 5_000;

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
  role: 'local' | 'peer' | 'lost';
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
    const role = this.#roleOf(book);
    if (role !== 'local') {
      const verdict =
        role === 'peer'
          ? available('another control plane has its own token')
          : notReady('Unavailable', 'its cluster is lost');
      pass.report({ verdicts: [verdict] });
      return { exists: true, external: { book, role }, due: true };
    }
    if (!isDeleting(resource)) this.#awaitUsers(book);

    const inheritance = await findInheritance(book, {
      controlPlane: home.id,
      ledgers,
      sites,
      tokenExists: (uid) => tokens.byUid(uid) !== undefined,
      published: () => secrets.published(resource, 'token'),
    });
    const blank = { lineage: '', tokens: [], intents: [], revoked: [], losses: 0 };
    const ledger = withInherited(book.ledger ?? blank, inheritance.tokens, poolIdOf(resource), Date.now());
    const current = currentIn(ledger);
    const checked = current && (pass.full || !book.ledger) && !isDeleting(resource);
    const gone =
      checked &&
      !(await connection.hcp.tokens.peek(current.id)) &&
      !(await book.listed(current.poolId)).some(({ id }) => id === current.id);
    if (current && !gone) await this.#announce(pass, ledger);
    const external = { book, role, inheritance, missing: gone ? current : undefined };
    return { exists: current !== undefined && !gone, external, externalName: current?.id, due: true };
  }

  async create(pass: TokenPass, found: Found): Promise<string> {
    const { book, missing } = found;
    await this.#inherit(found);
    await this.#revokeLeaked(book);
    await settleIntents(book);
    const id = await mint(book, this.services.home.id, missing);
    if (missing) pass.events.warn('TokenReplaced', `Replaced token "${missing.id}", which someone else had revoked`);
    await this.#announce(pass, book.ledger);
    return id;
  }

  async update(pass: TokenPass, found: Found): Promise<void> {
    const { book, role } = found;
    if (role === 'lost') return this.#revokeAll(book);
    if (role === 'peer') return;
    const { id: controlPlane } = this.services.home;
    await this.#inherit(found);
    await this.#revokeLeaked(book);
    await settleIntents(book);

    const current = currentIn(book.ledger);
    const madeByUs = annotationOf(pass.resource, 'crossplane.io/external-create-succeeded') !== undefined;
    const reason = !current
      ? 'it was revoked'
      : !current.secret && madeByUs
        ? 'its value was lost'
        : await reasonToRotate(book, current);
    if (reason && may(pass.resource, 'Create')) {
      const id = await mint(book, controlPlane);
      await pass.annotate({ [EXTERNAL_NAME]: id });
      pass.events.normal('TokenRotated', `Made token "${id}" to replace the last, because ${reason}`);
    }
    // A connection Secret that was added later publishes a token that had been for our Pods alone.
    if (pass.resource.spec.writeConnectionSecretToRef) {
      await book.change((ledger) => ({
        ...ledger,
        tokens: ledger.tokens.map((token) => (token.retiredAt === undefined ? { ...token, published: true } : token)),
      }));
    }
    await this.#announce(pass, book.ledger);
    for (const token of retiringIn(book.ledger)) await retire(book, token, controlPlane);
    await this.#announce(pass, book.ledger);
  }

  async delete(pass: TokenPass, found: Found): Promise<'deleted' | 'orphaned'> {
    const { book, role } = found;
    if (role === 'lost') await this.#revokeAll(book);
    await this.#inherit(found);
    await this.#revokeLeaked(book);
    await settleIntents(book);
    const needs = [];
    for (const token of book.ledger?.tokens ?? []) needs.push(await retire(book, token, this.services.home.id));
    const need =
      needs.find(Boolean) ??
      (book.ledger?.intents.length ? 'waiting to see whether an unanswered request made a token' : undefined);
    if (need) throw new Waiting(need);
    await this.services.ledgers.remove(uidOf(pass.resource));
    return role === 'peer' ? 'orphaned' : 'deleted';
  }

  /** A token with no `cluster` and no connection Secret is for its deployments' clusters. */
  #roleOf({ pass: { resource, connection }, users }: Book): Found['role'] {
    const { forProvider, writeConnectionSecretToRef } = resource.spec;
    if (forProvider.cluster) {
      const { lost, peer } = isDeleting(resource)
        ? (connection.spec.clusters?.find(({ name }) => name === forProvider.cluster) ?? {})
        : connection.cluster(forProvider.cluster);
      return lost ? 'lost' : peer ? 'peer' : 'local';
    }
    const [role = 'local', ...others] = new Set(users.map((user) => this.services.sites.get(user)?.role ?? 'local'));
    return writeConnectionSecretToRef || others.length > 0 ? 'local' : role;
  }

  /** The cluster may hold a token from an earlier life. Making a new one before looking would restart every agent. */
  #awaitUsers({ pass, users, ledger }: Book): void {
    const { resource } = pass;
    const ownerships = users.map((user) => this.services.sites.get(user)?.ownership);
    if (ownerships.length > 0 && ownerships.every((ownership) => ownership === 'foreign')) {
      throw new Conflict(
        `its agents' workloads belong to someone else; see AgentDeployment "${users[0]?.metadata.name}"`,
      );
    }
    if (
      ledger ||
      resource.spec.writeConnectionSecretToRef ||
      ownerships.some((ownership) => ownership && ownership !== 'foreign')
    )
      return;
    if (users[0]) throw new Waiting(`waiting for AgentDeployment "${users[0].metadata.name}" to reach its cluster`);
    if (externalNameOf(resource) || ageMs(resource) >= USER_ARRIVES_MS) return;
    pass.revisit(USER_ARRIVES_MS - ageMs(resource));
    throw new Waiting('waiting for an AgentDeployment to refer to it');
  }

  async #inherit({ book, inheritance }: Found): Promise<void> {
    if (!inheritance || (inheritance.tokens.length === 0 && inheritance.orphans.size === 0 && !inheritance.takeOver))
      return;
    const { tokens, orphans, takeOver } = inheritance;
    const left = [...orphans.values()];
    await book.change((ledger) => ({
      ...withInherited(ledger, tokens, poolIdOf(book.pass.resource), Date.now()),
      intents: [...ledger.intents, ...left.flatMap(({ intents }) => intents)],
      revoked: [...ledger.revoked, ...left.flatMap(({ revoked }) => revoked)],
      takeOver: takeOver ?? ledger.takeOver,
    }));
    for (const owner of orphans.keys()) await this.services.ledgers.remove(owner);
  }

  /** The annotation reaches all of a fleet's tokens, and only the one that has that ID acts. */
  async #revokeLeaked(book: Book): Promise<void> {
    const leaked = book.ledger?.tokens.find(({ id }) => id === annotationOf(book.pass.resource, REVOKE));
    if (leaked) await this.#revokeNow(book, leaked, 'the revoke annotation asks');
  }

  async #revokeAll(book: Book): Promise<void> {
    for (const token of book.ledger?.tokens ?? []) await this.#revokeNow(book, token, 'its cluster is lost');
  }

  async #revokeNow(book: Book, token: Entry, because: string): Promise<void> {
    await book.revoke(token);
    await book.change((ledger) => withRevoked(ledger, token.id));
    book.pass.events.warn('TokenRevoked', `Revoked token "${token.id}" at once, because ${because}`);
  }

  async #announce(pass: TokenPass, ledger: Ledger | undefined): Promise<void> {
    const current = currentIn(ledger);
    if (!current) return;
    const { id, poolId, secret, createdAt } = current;
    const retiring = retiringIn(ledger).map((token) => token.id);
    const atProvider = { id, createdAt: timestamp(createdAt), retiring: retiring.length > 0 ? retiring : undefined };
    await pass.publish({ ...(secret && { token: secret }), address: pass.connection.address, agentPoolId: poolId });
    pass.report({ atProvider, verdicts: [available()] });
  }
}
