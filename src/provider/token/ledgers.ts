import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import type { HeldToken } from '../deployment/secrets';
import { hasStatus } from '../kube/client';
import { Informer } from '../kube/informer';
import { encodeSecretData, type KubeObject, type ObjectRef, type Secret, secrets, secretText } from '../kube/objects';
import { LABEL, MANAGED_BY, selectorOf } from '../marks';
import { Waiting } from '../runtime/errors';
import type { Home } from '../runtime/home';
import { uidOf } from '../runtime/managed';
import { currentIn, type Ledger, ledgerSchema, type Place, uniquePlaces } from './ledger';

const NAME_PREFIX = 'tfagents-ledger-';
const KEY = 'ledger.json';
const LABELS = { ...MANAGED_BY, [LABEL.role]: 'ledger' };
const ATTEMPTS = 5;

/**
 * Each AgentToken's ledger, in a Secret of the provider's namespace. One write saves a new token's ID and value together.
 * The Secret has no owner reference, so garbage collection cannot take it in the middle of a drain.
 */
export class Ledgers {
  readonly informer: Informer<Secret>;
  readonly #byOwner = new Map<string, Ledger>();
  /** Live and revoked tokens alike. */
  readonly #ownerOfToken = new Map<string, string>();
  readonly #turns = new Map<string, PQueue>();

  constructor(
    private readonly home: Home,
    onChange: (ownerUid: string) => void,
  ) {
    this.informer = new Informer(home.client, secrets, {
      namespace: home.namespace,
      labelSelector: selectorOf(LABELS),
      onChange: (current, previous) => {
        const owner = (current ?? previous)?.metadata.name.slice(NAME_PREFIX.length) ?? '';
        for (const id of idsIn(this.of(owner))) if (this.#ownerOfToken.get(id) === owner) this.#ownerOfToken.delete(id);
        const ledger = ledgerIn(current);
        if (ledger) this.#byOwner.set(owner, ledger);
        else this.#byOwner.delete(owner);
        for (const id of idsIn(ledger)) this.#ownerOfToken.set(id, owner);
        onChange(owner);
      },
    });
  }

  of(owner: string): Ledger | undefined {
    return this.#byOwner.get(owner);
  }

  all(): [owner: string, ledger: Ledger][] {
    return [...this.#byOwner];
  }

  ownerOf(tokenId: string): string | undefined {
    return this.#ownerOfToken.get(tokenId);
  }

  valueOf(tokenId: string): HeldToken | undefined {
    const token = this.of(this.ownerOf(tokenId) ?? '')?.tokens.find(({ id }) => id === tokenId);
    return token?.secret ? { id: token.id, poolId: token.poolId, secret: token.secret } : undefined;
  }

  isRevoked(tokenId: string): boolean {
    return this.of(this.ownerOf(tokenId) ?? '')?.revoked.includes(tokenId) ?? false;
  }

  revokedFor(token: KubeObject | undefined): string[] {
    return (token && this.of(uidOf(token))?.revoked) ?? [];
  }

  /** Records where a token is going before it goes there, so that it is looked for there before it is revoked. */
  async lend({ id, owner }: { id: string; owner: string }, place: Place): Promise<void> {
    await this.change(owner, (ledger) => {
      if (!ledger || currentIn(ledger)?.id !== id) throw new Waiting('waiting for the token to be replaced');
      const tokens = ledger.tokens.map((token) =>
        token.id === id ? { ...token, places: uniquePlaces([...token.places, place]) } : token,
      );
      return { ...ledger, tokens };
    });
  }

  /**
   * Runs `work` by itself, among all that is given for this token. Handing a token to a cluster must not fall between the
   * check that nothing has it and its revocation, which can be seconds apart.
   */
  exclusively<T>(tokenId: string, work: () => Promise<T>): Promise<T> {
    const queue =
      this.#turns.get(tokenId) ?? new PQueue({ concurrency: 1 }).on('idle', () => this.#turns.delete(tokenId));
    this.#turns.set(tokenId, queue);
    return queue.add(work);
  }

  /** Applies `edit` to the latest version, as often as it takes: giving up could lose a token's only copy. */
  async change(owner: string, edit: (ledger: Ledger | undefined) => Ledger): Promise<Ledger> {
    const { client } = this.home;
    const ref = this.#ref(owner);
    let [stored, before] = [this.informer.get(ref), this.of(owner)];
    for (let attempt = 1; ; attempt++) {
      const ledger = edit(before);
      if (isDeepStrictEqual(ledger, before)) return ledger;
      const metadata = { ...ref, labels: LABELS, resourceVersion: stored?.metadata.resourceVersion };
      const secret = { metadata, data: encodeSecretData({ [KEY]: JSON.stringify(ledger) }) };
      try {
        this.informer.remember(await (stored ? client.replace(secrets, secret) : client.create(secrets, secret)));
        return ledger;
      } catch (error) {
        if (!hasStatus(error, 404, 409) || attempt === ATTEMPTS) throw error;
        stored = await client.get(secrets, ref);
        before = ledgerIn(stored);
      }
    }
  }

  async remove(owner: string): Promise<void> {
    if (this.informer.get(this.#ref(owner))) await this.home.client.delete(secrets, this.#ref(owner));
  }

  #ref(owner: string): ObjectRef {
    return { name: NAME_PREFIX + owner, namespace: this.home.namespace };
  }
}

function idsIn(ledger: Ledger | undefined): string[] {
  return ledger ? [...ledger.tokens.map(({ id }) => id), ...ledger.revoked] : [];
}

/** A ledger that cannot be read is recovered like one that was deleted. */
function ledgerIn(secret: Secret | undefined): Ledger | undefined {
  try {
    return ledgerSchema.parse(JSON.parse(secretText(secret, KEY) ?? ''));
  } catch {
    return undefined;
  }
}
