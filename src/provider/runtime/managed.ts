import type { Condition } from '../../../apis/fields';
import type { ManagedSpec, ManagementAction } from '../../../apis/managed';
import { CLAIM_NAMESPACE, EXTERNAL_NAME, type Scope } from '../../../apis/names';
import { keyOf, type KubeObject } from '../kube/objects';
import { ANNOTATION } from '../marks';

export interface ManagedStatus<Observed> {
  atProvider?: Observed;
  conditions?: Condition[];
  deletionPolicy?: string;
  observedGeneration?: number;
  lastHandledReconcileAt?: string;
}

/** A managed resource of either scope. */
export interface Managed<Parameters = { fleetId?: string }, Observed = object> extends KubeObject {
  spec: ManagedSpec<Parameters>;
  status?: ManagedStatus<Observed>;
  /** What the API server let through but our schema refuses. */
  invalid?: string;
}

export function scopeOf({ metadata }: KubeObject): Scope {
  return metadata.namespace ? 'namespaced' : 'cluster';
}

export function uidOf({ metadata }: KubeObject): string {
  return metadata.uid ?? '';
}

export function annotationOf({ metadata }: KubeObject, key: string): string | undefined {
  return metadata.annotations?.[key]?.trim() || undefined;
}

export function externalNameOf(resource: KubeObject): string | undefined {
  return annotationOf(resource, EXTERNAL_NAME);
}

export function ageMs({ metadata }: KubeObject): number {
  return Date.now() - Date.parse(metadata.creationTimestamp ?? '');
}

/** The namespace on whose behalf it acts. Empty for a cluster-scoped resource with no claim: an administrator's. */
export function tenantOf({ metadata }: KubeObject): string {
  // Crossplane strips the claim's labels from a resource that it drops, which may then drain for a day.
  return metadata.namespace ?? metadata.labels?.[CLAIM_NAMESPACE] ?? metadata.annotations?.[ANNOTATION.tenant] ?? '';
}

/** Whether `resource` may use something that belongs to `tenant`. */
export function mayUse(resource: KubeObject, tenant: string): boolean {
  return tenantOf(resource) === '' || tenantOf(resource) === tenant;
}

export function fleetIdOf(resource: Managed): string {
  return resource.spec.forProvider.fleetId ?? keyOf(resource.metadata);
}

export function isPaused(resource: Managed): boolean {
  return (
    resource.metadata.annotations?.['crossplane.io/paused'] === 'true' || resource.spec.managementPolicies.length === 0
  );
}

export function may({ spec }: Managed, action: ManagementAction): boolean {
  if (spec.managementPolicies.includes(action)) return true;
  return spec.managementPolicies.includes('*') && (action !== 'Delete' || spec.deletionPolicy !== 'Orphan');
}

/** The combinations that Crossplane's own providers accept. */
export function hasValidPolicies({ spec }: Managed): boolean {
  const actions = new Set(spec.managementPolicies);
  if (actions.has('*')) return actions.size === 1;
  return actions.has('Observe') && (!actions.has('Delete') || actions.has('Create') || actions.size === 2);
}
