import { AGENT_CONTAINER } from '../../../apis/names';
import type { CachedPod } from '../clusters/cached';
import { isDeleting } from '../kube/objects';
import type { PodState } from '../scaling/census';
import type { Trouble } from '../scaling/health';

type ContainerStatus = NonNullable<NonNullable<CachedPod['status']>['containerStatuses']>[number];

/** How old a Pod must be before each sign is held against its cluster. Most of them also occur in passing. */
const PATIENCE_MS = {
  Unschedulable: 20_000,
  ImagePullFailed: 5_000,
  PodMisconfigured: 10_000,
  Crashing: 15_000,
  NotRegistering: 30_000,
  SlowStart: 120_000,
};

/** Kubernetes rounds its times down to this. */
const KUBE_TIME_STEP_MS = 1_000;

const IMAGE_REASONS = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull'];
const CONFIG_REASONS = ['CreateContainerConfigError', 'CreateContainerError', 'RunContainerError'];

export const CRASHING: Trouble = {
  reason: 'Crashing',
  message: "its agents crash or are refused at start; see the Pods' logs, and check the organization's agent limit",
};

export function hasEnded({ status }: CachedPod): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** No agent will run in it again, though a sidecar may still be running. */
export function isSpent(pod: CachedPod): boolean {
  return hasEnded(pod) || (pod.singleUse === true && agentStatus(pod)?.state?.terminated !== undefined);
}

/** Neither spent nor told to stop. */
export function isLive(pod: CachedPod): boolean {
  return !isSpent(pod) && !isDeleting(pod);
}

/** A time by which a spent Pod's agent had stopped. The kubelet's holds still when the Pod is written to again. */
export function spentAt(pod: CachedPod): number {
  const finishedAt = agentStatus(pod)?.state?.terminated?.finishedAt;
  return Math.min(pod.seenAt ?? 0, finishedAt ? Date.parse(finishedAt) + KUBE_TIME_STEP_MS : Infinity);
}

/** Whether a spent Pod's agent never started, or stopped too soon to have been reported as not registering. */
export function stoppedEarly(pod: CachedPod): boolean {
  const { startedAt, finishedAt } = agentStatus(pod)?.state?.terminated ?? {};
  return !startedAt || !finishedAt || Date.parse(finishedAt) - Date.parse(startedAt) <= PATIENCE_MS.NotRegistering;
}

export function createdAt({ metadata }: Pick<CachedPod, 'metadata'>): number {
  return Date.parse(metadata.creationTimestamp ?? '');
}

function agentStatus({ status }: CachedPod): ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === AGENT_CONTAINER);
}

/** An agent can register before the kubelet reports it running, so only a sign of its end makes it stopped. */
export function podState(pod: CachedPod | undefined): PodState {
  const state = pod && agentStatus(pod)?.state;
  if (!pod || hasEnded(pod) || state?.terminated || state?.waiting?.reason === 'CrashLoopBackOff') return 'stopped';
  return isDeleting(pod) ? 'terminating' : 'running';
}

/** Why a live Pod has no agent in a reading made at `readAt`, once it has had time enough. */
export function podTrouble(pod: CachedPod, now: number, readAt: number): Trouble | undefined {
  const after = (
    reason: keyof typeof PATIENCE_MS,
    message: string,
    ageMs = now - createdAt(pod),
  ): Trouble | undefined => (ageMs > PATIENCE_MS[reason] ? { reason, message: withoutPodNames(message) } : undefined);
  const waiting = (reasons: string[]): { reason?: string; message?: string; image?: string } | undefined => {
    const container = pod.status?.containerStatuses?.find(({ state }) =>
      reasons.includes(state?.waiting?.reason ?? ''),
    );
    return container && { ...container.state?.waiting, image: container.image };
  };

  const unscheduled = pod.status?.conditions?.[0];
  if (unscheduled)
    return after('Unschedulable', `its Pods cannot be scheduled: ${unscheduled.message ?? unscheduled.reason}`);
  // The kubelet alternates between two reasons and messages for this, which would rewrite status each time.
  const pull = waiting(IMAGE_REASONS);
  if (pull) return after('ImagePullFailed', `cannot pull image "${pull.image}" (ErrImagePull or ImagePullBackOff)`);
  const config = waiting(CONFIG_REASONS);
  if (config) return after('PodMisconfigured', `its containers cannot start: ${config.message ?? config.reason}`);
  const agent = agentStatus(pod);
  const startedAt = agent?.state?.running?.startedAt;
  if (
    waiting(['CrashLoopBackOff']) ||
    agent?.state?.terminated ||
    ((agent?.restartCount ?? 0) > 1 && (pod.seenAt ?? 0) > readAt - 5_000)
  ) {
    return after('Crashing', CRASHING.message);
  }
  if (!startedAt) return after('SlowStart', 'its Pods have not started in two minutes; see their events');
  const message =
    "its Pods run but do not register; check their egress to HCP Terraform, and the organization's agent limit";
  return after('NotRegistering', message, readAt - Date.parse(startedAt));
}

/** Kubernetes' messages name the Pod at hand, which would make one problem read differently each time. */
export function withoutPodNames(message: string): string {
  return message.replace(/(-[0-9a-f]{6}-[0-9a-f]{8})(-[a-z0-9]+)+/g, '$1-…').slice(0, 300);
}
