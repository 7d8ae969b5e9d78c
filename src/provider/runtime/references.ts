import { isDeepStrictEqual } from 'node:util';
import type { PoolObservation, PoolParameters } from '../../../apis/agent-pool';
import type { PoolReference } from '../../../apis/managed';
import { isDeleting, type KubeObject } from '../kube/objects';
import { Waiting } from './errors';
import { ageMs, externalNameOf, type Managed, mayUse, tenantOf } from './managed';
import type { Store } from './store';

/** Crossplane creates a fleet's resources in no order, so at first a missing one is no error. */
const SIBLINGS_ARRIVE_MS = 10_000;

type PoolUser = Managed<PoolReference & { fleetId?: string }>;
type PoolStore = Store<PoolParameters, PoolObservation>;

export function missingSibling(from: KubeObject, message: string): Error {
  return ageMs(from) < SIBLINGS_ARRIVE_MS ? new Waiting(message) : new Error(message);
}

export function poolIdOf({ spec }: PoolUser): string {
  if (!spec.forProvider.agentPoolId) throw new Waiting('waiting for agentPoolId to be resolved');
  return spec.forProvider.agentPoolId;
}

/** The fields to save for `agentPoolIdRef` or `agentPoolIdSelector`, or nothing if they stand as they are. */
export function resolvePool(resource: PoolUser, pools: PoolStore): PoolReference | undefined {
  const { agentPoolId, agentPoolIdRef, agentPoolIdSelector: selector } = resource.spec.forProvider;
  const ref = selector?.policy?.resolve === 'Always' ? undefined : agentPoolIdRef;
  const source = ref ?? selector;
  if (!source || (agentPoolId && source.policy?.resolve !== 'Always')) return undefined;

  const pool = ref ? pools.beside(resource, ref) : select(resource, pools);
  if (pool && !mayUse(resource, tenantOf(pool))) {
    throw new Error(`AgentPool "${pool.metadata.name}" belongs to another namespace's claim`);
  }
  const id = pool && externalNameOf(pool);
  if (!pool || !id) {
    // Agents go on serving the pool that they know while its resource is being replaced or deleted.
    if (agentPoolId || source.policy?.resolution === 'Optional') return undefined;
    if (pool) throw new Waiting(`waiting for AgentPool "${pool.metadata.name}"`);
    throw missingSibling(
      resource,
      ref ? `AgentPool "${ref.name}" does not exist` : 'no AgentPool matches the selector',
    );
  }
  const chosen = ref ?? { name: pool.metadata.name };
  if (id === agentPoolId && isDeepStrictEqual(chosen, agentPoolIdRef)) return undefined;
  return selector ? { agentPoolId: id, agentPoolIdRef: chosen } : { agentPoolId: id };
}

function select(resource: PoolUser, pools: PoolStore): Managed<PoolParameters> | undefined {
  const { matchLabels = {}, matchControllerRef } = resource.spec.forProvider.agentPoolIdSelector ?? {};
  const controller = controllerOf(resource);
  return pools
    .all()
    .filter(
      (pool) =>
        pool.metadata.namespace === resource.metadata.namespace &&
        mayUse(resource, tenantOf(pool)) &&
        !isDeleting(pool) &&
        Object.entries(matchLabels).every(([key, value]) => pool.metadata.labels?.[key] === value) &&
        (!matchControllerRef || (controller !== undefined && controllerOf(pool) === controller)),
    )
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name))[0];
}

export function controllerOf({ metadata }: KubeObject): string | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller)?.uid;
}

export function controlledBy({
  apiVersion = '',
  kind = '',
  metadata,
}: KubeObject): KubeObject['metadata']['ownerReferences'] {
  return [
    { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? '', controller: true, blockOwnerDeletion: true },
  ];
}
