import type { TokenObservation, TokenParameters } from '../../../apis/agent-token';
import { ROTATE } from '../../../apis/names';
import { placementOf } from '../deployment/sites';
import { shortHash } from '../hash';
import { isRefusal } from '../hcp/errors';
import type { Token } from '../hcp/tokens';
import type { Pass } from '../runtime/kind';
import { annotationOf, fleetIdOf, tenantOf, uidOf } from '../runtime/managed';
import { poolIdOf } from '../runtime/references';
import type { DeploymentResource } from '../scaling/group';
import { descriptionText } from './description';
import type { Inheritance } from './inheritance';
import { blankLedger, type Entry, type Ledger, type Place, uniquePlaces, withInherited } from './ledger';
import type { Ledgers } from './ledgers';

export type TokenPass = Pass<TokenParameters, TokenObservation>;

/** One pass's hold on an AgentToken's ledger, and on its pools' token lists. */
export class Book {
  readonly lineage: string;
  #ledger: Ledger | undefined;

  constructor(
    readonly pass: TokenPass,
    private readonly ledgers: Ledgers,
    /** The AgentDeployments that refer to it. */
    readonly users: DeploymentResource[],
  ) {
    const { resource, connection } = pass;
    const { cluster = '' } = resource.spec.forProvider;
    this.lineage = shortHash(
      [connection.address, tenantOf(resource), fleetIdOf(resource), cluster, descriptionText(resource)],
      16,
    );
    this.#ledger = ledgers.of(uidOf(resource));
  }

  get ledger(): Ledger | undefined {
    return this.#ledger;
  }

  async change(edit: (ledger: Ledger) => Ledger): Promise<void> {
    const { resource } = this.pass;
    // A request to rotate that is older than the ledger asks for nothing.
    const blank = { ...blankLedger(this.lineage), rotate: annotationOf(resource, ROTATE) };
    this.#ledger = await this.ledgers.change(uidOf(resource), (ledger) => edit(ledger ?? blank));
  }

  exclusively<T>({ id }: Entry, work: () => Promise<T>): Promise<T> {
    return this.ledgers.exclusively(id, work);
  }

  /** The earlier ledgers go only after this one has their content. */
  async inherit({ tokens, orphans, takeOver }: Inheritance): Promise<void> {
    if (tokens.length === 0 && orphans.size === 0 && !takeOver) return;
    const left = [...orphans.values()];
    await this.change((ledger) => ({
      ...withInherited(ledger, tokens, poolIdOf(this.pass.resource), Date.now()),
      intents: [...ledger.intents, ...left.flatMap(({ intents }) => intents)],
      revoked: [...ledger.revoked, ...left.flatMap(({ revoked }) => revoked)],
      takeOver: takeOver ?? ledger.takeOver,
    }));
    for (const owner of orphans.keys()) await this.ledgers.remove(owner);
  }

  /** Where Pods may have the token. The users' places matter when the ledger has had to be rebuilt. */
  placesOf({ places }: Entry): Place[] {
    return uniquePlaces([...places, ...this.users.flatMap((user) => placementOf(user) ?? [])]);
  }

  /** A pool's tokens, or none if the pool is proven gone. */
  async listed(poolId: string): Promise<Token[]> {
    const { pools, tokens } = this.pass.connection.hcp;
    try {
      return await tokens.list(poolId);
    } catch (cause) {
      if (!isRefusal(cause, 404) || (await pools.get(poolId)))
        throw new Error(`cannot list the tokens of agent pool "${poolId}"`, { cause });
      return [];
    }
  }

  /** Returns once the token is certainly dead. */
  async revoke({ id, poolId }: Pick<Entry, 'id' | 'poolId'>): Promise<void> {
    const { pools, tokens } = this.pass.connection.hcp;
    if ((await this.listed(poolId)).some((token) => token.id === id)) await tokens.revoke(id);
    else await pools.provePermission();
  }
}
