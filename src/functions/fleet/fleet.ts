import { createHash } from 'node:crypto';
import type { FleetSpec } from '../../../apis/agent-fleet';
import { CLAIM_NAME, CLAIM_NAMESPACE, type Scope } from '../../../apis/names';
import type { Composite } from './observed';

const MAX_NAME_LENGTH = 63;
const HASH_LENGTH = 12;

/** A valid spec, and who it belongs to. */
export interface Fleet {
  spec: FleetSpec;
  composite: Composite['metadata'];
  scope: Scope;
  id: string;
  /** The claim's namespace, else the composite's. A cluster-scoped composite with no claim has none. */
  namespace?: string;
  defaultPoolName: string;
  prefix?: string;
}

export function fleetOf(spec: FleetSpec, { metadata }: Composite, prefix?: string): Fleet {
  const { [CLAIM_NAME]: claimName, [CLAIM_NAMESPACE]: claimNamespace } = metadata.labels;
  // A namespaced composite has no claim, and its labels are its tenant's to write.
  const { name, namespace } =
    !metadata.namespace && claimName && claimNamespace ? { name: claimName, namespace: claimNamespace } : metadata;
  return {
    spec,
    composite: metadata,
    scope: metadata.namespace ? 'namespaced' : 'cluster',
    id: joined('/', spec.fleetId ?? joined('/', namespace, name), prefix),
    namespace: namespace || undefined,
    defaultPoolName: joined('-', name.replaceAll('.', '-'), prefix),
    prefix,
  };
}

export function keyOf({ prefix }: Fleet, key: string): string {
  return prefix ? `${prefix}-${key}` : key;
}

/**
 * A name that is known before the resource exists, so that others can refer to it in the same pass. `epoch` must have
 * changed when a key comes back, or Crossplane would apply it to the resource of that name that is still draining.
 */
export function nameFor({ composite: { name, uid = '' } }: Fleet, key: string, epoch = ''): string {
  const hash = createHash('sha256').update(`${uid}${key}${epoch}`).digest('hex').slice(0, HASH_LENGTH);
  return `${name.slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1).replace(/[-.]+$/, '')}-${hash}`;
}

function joined(separator: string, ...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(separator);
}
