import { agentDeploymentApi } from '../../../apis/agent-deployment';
import type { FleetSpec } from '../../../apis/agent-fleet';
import { agentPoolApi } from '../../../apis/agent-pool';
import { agentTokenApi } from '../../../apis/agent-token';
import { poolScope } from '../../../apis/fields';
import type { ManagedSpec, ManagementAction } from '../../../apis/managed';
import { EXPECTED_SHARES, EXTERNAL_NAME, GROUPS, REVOKE, ROTATE, TAKE_OVER, VERSION } from '../../../apis/names';
import { type Fleet, keyOf, nameFor } from './fleet';
import { withoutEmptyObjects } from './json';
import { type Composed, tokenIdsIn } from './observed';
import { checked, Refusal } from './refusal';
import { type Share, sharesOf, totalOf } from './shares';
import { cut } from './text';

const MAX_DESCRIPTION_LENGTH = 180;
const ALL_BUT_DELETE: ManagementAction[] = ['Observe', 'Create', 'Update', 'LateInitialize'];

type ExtraToken = NonNullable<FleetSpec['tokens']>[number];
type Annotations = Record<string, string | undefined>;

/** A place for one composed resource, and what is there now. */
interface Slot {
  key: string;
  name: string;
  observed?: Composed;
}

export interface Member extends Slot {
  /** What messages call it. A cluster's token and deployment share one. */
  label: string;
  manifest: object;
}

export interface Members {
  pool: Member;
  /** Each cluster's token and deployment. */
  clusters: Member[];
  extraTokens: Member[];
}

/** Every resource of a fleet. Which there are depends on the spec alone, never on what is observed. */
export function membersOf(fleet: Fleet, observe: (key: string) => Composed | undefined): Members {
  const slot = (shortKey: string, epoch?: () => string): Slot => {
    const key = keyOf(fleet, shortKey);
    const observed = observe(key);
    return { key, name: observed?.metadata?.name || nameFor(fleet, key, epoch?.()), observed };
  };
  const { tokens = [] } = fleet.spec;
  checkSecretsDiffer(tokens);
  const shares = sharesOf(fleet.spec);
  const pool = agentPool(fleet, slot('pool'), shares);
  // The pool reports a removed cluster for as long as it drains, with a token that did not exist when it was named.
  let reported: string | undefined;
  const epoch = (): string => (reported ??= tokenIdsIn(pool.observed).join());
  return {
    pool,
    clusters: shares.flatMap((share) => {
      const suffix = share.cluster ?? 'default';
      const token = clusterToken(fleet, slot(`token-${suffix}`, epoch), pool, share);
      return [token, agentDeployment(fleet, slot(`agents-${suffix}`, epoch), pool, token, share)];
    }),
    extraTokens: tokens.map((token) => extraToken(fleet, slot(`extra-token-${token.name}`), pool, token)),
  };
}

/** Whether deleting the fleet deletes its pool, unless the deletion policy is Orphan. */
export function ownsPool({ pool }: FleetSpec): boolean {
  return pool?.id === undefined && (pool?.management ?? 'Create') === 'Create';
}

function agentPool(fleet: Fleet, slot: Slot, shares: Share[]): Member {
  const { id, name = fleet.defaultPoolName, management, ...scope } = fleet.spec.pool ?? {};
  const scopeField = Object.keys(poolScope).find((field) => field in scope);
  if (management === 'Join' && scopeField) {
    throw new Refusal(`pool.${scopeField}: Join changes none of a pool's settings; remove it, or use Adopt`);
  }
  const earlierId = slot.observed?.spec?.forProvider.fleetId;
  if (earlierId !== undefined && earlierId !== fleet.id) {
    throw new Refusal(`fleetId: cannot be changed from "${earlierId}" to "${fleet.id}"`);
  }

  const owned = ownsPool(fleet.spec);
  const spec = managedSpec(fleet, {
    name: id === undefined ? name : undefined,
    adoptExisting: owned ? undefined : true,
    ...scope,
    autoscaling: totalOf(fleet.spec, shares),
    fleetId: fleet.id,
  });
  if (management === 'Join') spec.managementPolicies = ['Observe'];
  else if (!owned) spec.managementPolicies = ALL_BUT_DELETE.filter((action) => action !== 'Create' || !id);
  // This also covers what the function derives for the other kinds: the fleetId and the config.
  checked(agentPoolApi.spec[fleet.scope], spec, 'AgentPool spec');

  const annotations = { [EXTERNAL_NAME]: id, [EXPECTED_SHARES]: String(shares.length) };
  return member(fleet, slot, 'pool', { kind: agentPoolApi.kind, annotations, spec });
}

function clusterToken(fleet: Fleet, slot: Slot, pool: Member, { cluster }: Share): Member {
  const interval = fleet.spec.tokenRotation?.interval;
  const spec = managedSpec(fleet, {
    agentPoolIdRef: referenceTo(pool),
    description: tokenDescription(fleet, slot, cluster ? ` in ${cluster}` : ''),
    cluster,
    rotation: interval === undefined ? undefined : { interval },
    fleetId: fleet.id,
  });
  const { [REVOKE]: revoke, [ROTATE]: rotate } = fleet.composite.annotations;
  const annotations = { [REVOKE]: revoke, [ROTATE]: rotate };
  return member(fleet, slot, labelOf(slot, cluster), { kind: agentTokenApi.kind, annotations, spec });
}

function agentDeployment(fleet: Fleet, slot: Slot, pool: Member, token: Member, share: Share): Member {
  const spec = managedSpec(fleet, {
    cluster: share.cluster,
    agentPoolIdRef: referenceTo(pool),
    agentTokenRef: { name: token.name },
    mode: fleet.spec.mode ?? 'Deployment',
    podTemplate: share.podTemplate,
    evictionProtection: fleet.spec.evictionProtection ?? 'Busy',
    drain: share.drain,
    autoscaling: share.autoscaling,
    fleetId: fleet.id,
  });
  return member(fleet, slot, labelOf(slot, share.cluster), { kind: agentDeploymentApi.kind, annotations: {}, spec });
}

function extraToken(fleet: Fleet, slot: Slot, pool: Member, token: ExtraToken): Member {
  const spec = managedSpec(fleet, {
    agentPoolIdRef: referenceTo(pool),
    description: tokenDescription(fleet, slot, ` token ${token.name}`),
    rotation: withoutEmptyObjects(token.rotation),
    fleetId: fleet.id,
  });
  spec.writeConnectionSecretToRef = secretOf(fleet, token);
  // Nothing hands a new token to agents outside Kubernetes, so only a token that expects rotation gets it.
  const { [REVOKE]: revoke, [ROTATE]: rotate } = fleet.composite.annotations;
  const annotations = { [REVOKE]: revoke, [ROTATE]: token.rotation && rotate };
  return member(fleet, slot, `token "${token.name}"`, { kind: agentTokenApi.kind, annotations, spec });
}

function secretOf(fleet: Fleet, token: ExtraToken): { name: string; namespace?: string } {
  const { name, namespace = fleet.namespace } = token.writeConnectionSecretToRef;
  const field = `token "${token.name}": writeConnectionSecretToRef.namespace`;
  if (namespace === undefined)
    throw new Refusal(`${field} is required, since this composite has no namespace or claim`);
  if (namespace !== (fleet.namespace ?? namespace)) {
    throw new Refusal(`${field} must be the fleet's own, "${fleet.namespace}"`);
  }
  return fleet.scope === 'cluster' ? { name, namespace } : { name };
}

function checkSecretsDiffer(tokens: ExtraToken[]): void {
  for (const token of tokens) {
    const { name, namespace } = token.writeConnectionSecretToRef;
    const first = tokens.find(
      ({ writeConnectionSecretToRef: other }) =>
        other.name === name && (!namespace || !other.namespace || other.namespace === namespace),
    )!;
    if (first !== token) throw new Refusal(`tokens "${first.name}" and "${token.name}" both write Secret "${name}"`);
  }
}

/** A description is immutable, and a cluster named `default` shares its key with a fleet's default share. */
function tokenDescription(fleet: Fleet, { observed }: Slot, suffix: string): string {
  return observed?.spec?.forProvider.description ?? cut(fleet.id, MAX_DESCRIPTION_LENGTH - suffix.length) + suffix;
}

function referenceTo({ name }: Member): object {
  return { name, policy: { resolve: 'Always' } };
}

function labelOf({ key }: Slot, cluster?: string): string {
  return cluster ? `cluster "${cluster}"` : key;
}

function managedSpec({ spec, scope }: Fleet, forProvider: object): ManagedSpec<object> {
  const { name = 'default', kind } = spec.providerConfigRef ?? {};
  if (scope === 'cluster' && kind) throw new Refusal('providerConfigRef.kind: only a namespaced fleet can set it');
  return {
    forProvider,
    providerConfigRef: scope === 'cluster' ? { name } : { kind: kind ?? 'ClusterProviderConfig', name },
    managementPolicies: spec.deletionPolicy === 'Orphan' ? ALL_BUT_DELETE : ['*'],
  };
}

function member(
  fleet: Fleet,
  { key, name, observed }: Slot,
  label: string,
  { kind, annotations, spec }: { kind: string; annotations: Annotations; spec: object },
): Member {
  annotations[TAKE_OVER] = fleet.composite.annotations[TAKE_OVER];
  const annotated = Object.values(annotations).some((value) => value !== undefined);
  const metadata = { name, annotations: annotated ? annotations : undefined };
  const manifest = { apiVersion: `${GROUPS[fleet.scope]}/${VERSION}`, kind, metadata, spec };
  return { key, name, observed, label, manifest };
}
