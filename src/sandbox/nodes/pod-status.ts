import type { Pod } from '../../provider/kube/objects';
import { type Container, kubeTime } from './container';

export type PodStatus = NonNullable<Pod['status']>;
type Condition = NonNullable<PodStatus['conditions']>[number];

export function isTerminal(status: PodStatus | undefined): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

export function unschedulableStatus(why: string, previous: PodStatus | undefined): PodStatus {
  const message = `0/1 nodes are available: 1 ${why}.`;
  return { conditions: [condition('PodScheduled', { reason: 'Unschedulable', message }, previous)] };
}

/** What the kubelet would report. Times carry over from `previous`, so that no change means no write. */
export function kubeletStatus(containers: Container[], previous: PodStatus | undefined): PodStatus {
  const main = containers.filter(({ role }) => role === 'main');
  const init = containers.filter(({ role }) => role !== 'main');
  const phase = phaseOf(containers, main);
  const unready = containers.filter(({ role, state }) => role !== 'init' && !state.running);
  const names = unready.map(({ spec }) => spec.name).join(' ');
  const notReady = isTerminal({ phase })
    ? { reason: phase === 'Succeeded' ? 'PodCompleted' : 'PodFailed' }
    : { reason: 'ContainersNotReady', message: `containers with unready status: [${names}]` };
  const initialized = main.some(({ hasStarted }) => hasStarted) || init.every(({ status }) => status.ready);
  return {
    phase,
    startTime: previous?.startTime ?? kubeTime(),
    conditions: [
      condition('Initialized', initialized ? undefined : { reason: 'ContainersNotInitialized' }, previous),
      condition('ContainersReady', unready.length > 0 ? notReady : undefined, previous),
      condition('Ready', unready.length > 0 ? notReady : undefined, previous),
    ],
    containerStatuses: main.map(({ status }) => status),
    ...(init.length > 0 && { initContainerStatuses: init.map(({ status }) => status) }),
  };
}

function phaseOf(containers: Container[], main: Container[]): string {
  if (containers.every(({ state }) => state.terminated)) {
    return main.every(({ state }) => state.terminated?.exitCode === 0) ? 'Succeeded' : 'Failed';
  }
  return main.every(({ hasStarted }) => hasStarted) ? 'Running' : 'Pending';
}

/** True unless there is a `problem`. The empty strings clear an earlier problem from the merged condition. */
function condition(
  type: string,
  problem: { reason: string; message?: string } | undefined,
  previous: PodStatus | undefined,
): Condition {
  const status = problem ? 'False' : 'True';
  const before = previous?.conditions?.find((each) => each.type === type && each.status === status);
  const lastTransitionTime = before?.lastTransitionTime ?? kubeTime();
  return { type, status, reason: problem?.reason ?? '', message: problem?.message ?? '', lastTransitionTime };
}
