import { AGENT_CONTAINER } from '../../../apis/names';
import { survivesSignal } from '../deployment/template';
import { shortHash } from '../hash';
import type { Deployment, Job, Metadata, Pod } from '../kube/objects';
import { ANNOTATION, isOurKey } from '../marks';

// A thousand Pods with their templates would be most of our memory, so the caches keep only what decisions read.

export const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';

/** What cluster-autoscaler and Karpenter look for before they empty a node. */
export const DO_NOT_EVICT: Record<string, string> = {
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  'karpenter.sh/do-not-disrupt': 'true',
};

export type CachedPod = Pod & {
  /** When its last change reached us, by our clock. */
  seenAt?: number;
  /** Its agent is not restarted, as in a Job. */
  singleUse?: boolean;
  /** A stop signal could end its run. The Pod tells, since its template may be gone and webhooks add sidecars. */
  fragile?: boolean;
  /** Once it is deleted, how long it was given to stop. */
  graceSeconds?: number;
};
export type CachedDeployment = Deployment & { /** A hash of its Pod template and strategy. */ fingerprint?: string };

function pick(map: Record<string, string> | undefined, keep: (key: string) => boolean): Record<string, string> {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => keep(key)));
}

function leanMetadata(metadata: Metadata, keepAnnotation: (key: string) => boolean = isOurKey): Metadata {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp } = metadata;
  const labels = pick(metadata.labels, isOurKey);
  const annotations = pick(metadata.annotations, keepAnnotation);
  return { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels, annotations };
}

export function leanPod({ metadata, spec, status }: Pod): CachedPod {
  const containers = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return {
    metadata: leanMetadata(metadata, (key) => key === ANNOTATION.added || key === DELETION_COST || key in DO_NOT_EVICT),
    seenAt: Date.now(),
    singleUse: spec?.restartPolicy === 'Never',
    fragile: !survivesSignal({ spec }),
    graceSeconds: metadata.deletionGracePeriodSeconds,
    status: {
      phase: status?.phase,
      reason: status?.reason,
      conditions: status?.conditions?.filter(({ type, status }) => type === 'PodScheduled' && status === 'False'),
      containerStatuses: containers
        .filter(({ name, state }) => name === AGENT_CONTAINER || state?.waiting)
        .map(({ name, state, restartCount, ready, image }) => ({
          name,
          state,
          restartCount,
          ready,
          image,
          imageID: '',
        })),
    },
  };
}

export function leanDeployment({ metadata, spec, status }: Deployment): CachedDeployment {
  return {
    metadata: leanMetadata(metadata),
    fingerprint: shortHash([spec?.template, spec?.strategy, spec?.paused ?? false], 16),
    spec: { replicas: spec?.replicas, selector: {}, template: {} },
    status: {
      conditions: status?.conditions?.filter(({ type, status }) => type === 'ReplicaFailure' && status === 'True'),
    },
  };
}

export function leanJob({ metadata, status }: Job): Job {
  const { conditions, failed, succeeded } = status ?? {};
  return { metadata: leanMetadata(metadata), status: { conditions, failed, succeeded } };
}
