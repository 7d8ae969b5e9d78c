import { TAKE_OVER } from '../../../apis/names';
import { isDeleting, keyOf, type KubeObject } from '../kube/objects';
import { ANNOTATION } from '../marks';
import { Conflict } from '../runtime/errors';
import type { Pass } from '../runtime/kind';
import { annotationOf, mayUse, tenantOf, uidOf } from '../runtime/managed';

/** The annotations that say whose an object in a target cluster is. */
export function stampsOf(resource: KubeObject, controlPlane: string): Record<string, string> {
  return {
    [ANNOTATION.controlPlane]: controlPlane,
    [ANNOTATION.owner]: uidOf(resource),
    [ANNOTATION.tenant]: tenantOf(resource),
  };
}

/** Removing or changing `take-over` makes its old value good for another use. */
export async function forgetWithdrawnTakeOver(
  pass: Pick<Pass<object, object>, 'resource' | 'annotate'>,
): Promise<void> {
  if (annotationOf(pass.resource, ANNOTATION.takenOver) !== annotationOf(pass.resource, TAKE_OVER))
    await pass.annotate({ [ANNOTATION.takenOver]: null });
}

interface Claimant {
  resource: KubeObject;
  controlPlane: string;
  /** Finds one of this control plane's AgentDeployments. */
  byUid: (uid: string) => KubeObject | undefined;
}

/**
 * Whether workloads with these stamps are the resource's, may become so, or are in conflict with it. They pass to a new
 * resource when theirs is gone or going, and to another control plane only when it asks by name.
 */
export function ownershipOf(
  found: KubeObject,
  { resource, controlPlane, byUid }: Claimant,
): 'ours' | 'adoptable' | Conflict {
  const stamp = (key: string): string => annotationOf(found, key) ?? '';
  const theirs = stamp(ANNOTATION.controlPlane);
  if (theirs === controlPlane && stamp(ANNOTATION.owner) === uidOf(resource)) return 'ours';
  if (!mayUse(resource, stamp(ANNOTATION.tenant))) {
    return new Conflict("another namespace's fleet has the same fleetId and runs workloads in this cluster");
  }
  if (theirs !== controlPlane) {
    const advice = `control plane ${theirs} runs these workloads; to take them, set the annotation ${TAKE_OVER}: "${theirs}"`;
    if (annotationOf(resource, TAKE_OVER) !== theirs) return new Conflict(advice);
    // An annotation that was left in place must not pull the workloads back, or two control planes would fight.
    return annotationOf(resource, ANNOTATION.takenOver) === theirs
      ? new Conflict(`${advice}, after first removing it`)
      : 'adoptable';
  }
  const owner = byUid(stamp(ANNOTATION.owner));
  if (!owner || isDeleting(owner)) return 'adoptable';
  return new Conflict(`AgentDeployment "${keyOf(owner.metadata)}" has the same fleetId and cluster`);
}
