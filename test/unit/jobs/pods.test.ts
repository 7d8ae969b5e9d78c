import { expect, test } from 'vitest';
import { podState, podTrouble, withoutPodNames } from '../../../src/provider/deployment/pods';
import { exited, NOW, pod, running } from './cluster';

const waiting = (reason, message = undefined) => ({ waiting: { reason, message } });
const unschedulable = { conditions: [{ type: 'PodScheduled', status: 'False', message: 'Insufficient cpu' }] };
const sidecar = { initContainerStatuses: [{ name: 'proxy', image: 'proxy:2', state: waiting('ErrImagePull') }] };

test.each([
  ['Unschedulable', 20, /Insufficient cpu/, (age) => pod('a', undefined, { age, ...unschedulable })],
  ['ImagePullFailed', 5, /"agent:1"/, (age) => pod('a', waiting('ImagePullBackOff'), { age })],
  ['ImagePullFailed', 5, /"proxy:2"/, (age) => pod('a', waiting('PodInitializing'), { age, ...sidecar })],
  ['PodMisconfigured', 10, /no secret/, (age) => pod('a', waiting('CreateContainerConfigError', 'no secret'), { age })],
  ['Crashing', 15, /logs/, (age) => pod('a', waiting('CrashLoopBackOff'), { age })],
  ['SlowStart', 120, /not started/, (age) => pod('a', waiting('ContainerCreating'), { age })],
  ['NotRegistering', 30, /egress/, (age) => pod('a', running(age), { age: 600 })],
])('%s is reported after %i s and no sooner, with a message like %s', (reason, seconds, message, podAged) => {
  expect(podTrouble(podAged(seconds), NOW, NOW)).toBeUndefined();
  expect(podTrouble(podAged(seconds + 1), NOW, NOW)).toEqual({ reason, message: expect.stringMatching(message) });
});

test('a running Pod is not blamed for an old agent reading', () => {
  expect(podTrouble(pod('a', running(60), { age: 70 }), NOW, NOW - 50_000)).toBeUndefined();
});

test('a failed pull reads the same in both of its phases', () => {
  const [first, second] = ['ErrImagePull', 'ImagePullBackOff'].map((reason) =>
    podTrouble(pod('a', waiting(reason, reason), { age: 60 }), NOW, NOW),
  );
  expect(first).toBeDefined();
  expect(second).toEqual(first);
});

test('a message reads the same whichever Pod it names', () => {
  const [first, second] = ['a', 'b'].map((id) => withoutPodNames(`pods "${pod(id).metadata.name}" is forbidden`));
  expect(first).toMatch(/^pods "prod-.*" is forbidden$/);
  expect(second).toBe(first);
});

test.each([
  ['is not yet reported running', 'running', pod('a', waiting('ContainerCreating'))],
  ['is being deleted', 'terminating', pod('a', running(), { grace: 30 })],
  ['has only a sidecar left', 'stopped', pod('a', exited(), { phase: 'Running' })],
  ['is gone', 'stopped', undefined],
])('the agent of a Pod that %s counts as %s', (_, state, subject) => {
  expect(podState(subject)).toBe(state);
});
