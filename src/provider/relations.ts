import type { DeploymentObservation, DeploymentParameters } from '../../apis/agent-deployment';
import type { PoolObservation, PoolParameters } from '../../apis/agent-pool';
import type { TokenObservation, TokenParameters } from '../../apis/agent-token';
import { configKeyFor } from './config/configs';
import { isDeleting, keyOf } from './kube/objects';
import { externalNameOf, fleetIdOf, type Managed, mayUse, tenantOf, uidOf } from './runtime/managed';
import type { Store } from './runtime/store';
import type { DeploymentResource, PoolResource } from './scaling/group';
import type { TokenResource } from './token/kind';

export interface Stores {
  pools: Store<PoolParameters, PoolObservation>;
  tokens: Store<TokenParameters, TokenObservation>;
  deployments: Store<DeploymentParameters, DeploymentObservation>;
}

type PoolUser = TokenResource | DeploymentResource;

/** Who refers to whom. */
export class Relations {
  /** Deployments' keys by their token's key. It is asked on every token pass, so it is kept and not searched for. */
  readonly #tokenUsers = new Map<string, Set<string>>();

  constructor(private readonly stores: Stores) {
    const tokenKey = ({ metadata, spec }: DeploymentResource): string =>
      keyOf({ namespace: metadata.namespace, name: spec.forProvider.agentTokenRef.name });
    stores.deployments.listen((current, previous) => {
      const before = previous && this.#tokenUsers.get(tokenKey(previous));
      if (previous && before?.delete(keyOf(previous.metadata)) && before.size === 0)
        this.#tokenUsers.delete(tokenKey(previous));
      if (current)
        this.#tokenUsers.set(
          tokenKey(current),
          (this.#tokenUsers.get(tokenKey(current)) ?? new Set<string>()).add(keyOf(current.metadata)),
        );
    });
  }

  all(): Managed[] {
    const { pools, tokens, deployments } = this.stores;
    return [...pools.all(), ...tokens.all(), ...deployments.all()];
  }

  usersOfConfig(key: string): Managed[] {
    return this.all().filter((resource) => configKeyFor(resource) === key);
  }

  usersOfToken(token: TokenResource): DeploymentResource[] {
    return [...(this.#tokenUsers.get(keyOf(token.metadata)) ?? [])]
      .flatMap((key) => this.stores.deployments.get(key) ?? [])
      .filter((user) => mayUse(user, tenantOf(token)) && configKeyFor(user) === configKeyFor(token));
  }

  tokenOf(deployment: DeploymentResource): TokenResource | undefined {
    return this.stores.tokens.beside(deployment, deployment.spec.forProvider.agentTokenRef);
  }

  /** Those whose `agentPoolId` comes from this pool, or might. */
  referrersOf(pool: PoolResource): PoolUser[] {
    return this.#poolUsers().filter(({ metadata, spec: { forProvider } }) => {
      const named = forProvider.agentPoolIdRef?.name === pool.metadata.name;
      return metadata.namespace === pool.metadata.namespace && (named || forProvider.agentPoolIdSelector);
    });
  }

  /** Other fleets' tokens are not waited for: they keep the pool instead. Nor are those of a successor to this resource. */
  dependentsOf(pool: PoolResource): PoolUser[] {
    const id = externalNameOf(pool);
    return this.#poolUsers().filter((user) => {
      const { agentPoolId, agentPoolIdRef } = user.spec.forProvider;
      if (!id || agentPoolId !== id || tenantOf(user) !== tenantOf(pool)) return false;
      const source = agentPoolIdRef && this.stores.pools.beside(user, agentPoolIdRef);
      return source ? uidOf(source) === uidOf(pool) : isDeleting(user) || fleetIdOf(user) === fleetIdOf(pool);
    });
  }

  #poolUsers(): PoolUser[] {
    return [...this.stores.tokens.all(), ...this.stores.deployments.all()];
  }
}
