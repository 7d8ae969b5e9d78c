import { describe, expect, test } from 'vitest';
import { litterIn } from '../../../src/provider/deployment/jobs';
import { agent, crashed, exited, ids, job, lotOf, NOW, pod, running, working } from './cluster';

const done = (id, options = {}) => [job(id, options), pod(id, exited()), agent(id, 'exited')];
const heldBySidecar = (id, since, more = {}) => [
  job(id),
  pod(id, exited({ since }), { phase: 'Running', age: 60, ...more }),
  agent(id, 'exited'),
];

describe('taking stock', () => {
  test('counts what is asked for, what serves and what is busy', () => {
    const lot = lotOf([job('a'), working('b'), working('c', 'idle'), working('d', 'busy'), done('e')]);
    expect(lot).toMatchObject({ size: 4, serving: 2, busy: 1, seen: true, trouble: undefined });
  });

  test.each([
    ['has failed', crashed('a')],
    ['is being deleted', [job('a', { deleting: true })]],
    ['has a terminating Pod', [job('a'), pod('a', running(), { grace: 30 })]],
    ['has lost its Pod', [job('a', { status: { failed: 1 } })]],
    ['has succeeded, and whose Pod is gone', [job('a', { status: { succeeded: 1 } })]],
    ['has passed a deadline', [job('a', { status: { conditions: [{ type: 'FailureTarget', status: 'True' }] } })]],
    ['has only a sidecar running', heldBySidecar('a', 3)],
  ])('a Job that %s is no supply', (_, things) => {
    expect(lotOf(things)).toMatchObject({ size: 0, trouble: undefined });
  });

  test("a Deployment's Pod still counts while its agent restarts", () => {
    expect(lotOf([pod('a', exited(), { phase: 'Running', restartPolicy: 'Always' })]).size).toBe(1);
  });

  test('a Job without our stamp is left out', () => {
    const lookAlike = job('a');
    lookAlike.metadata.annotations = {};
    expect(lotOf([lookAlike]).jobs).toEqual([]);
  });

  test('a standing Job counts between two Pods', () => {
    expect(lotOf(done('a', { standing: true }))).toMatchObject({ size: 1, finished: [] });
  });

  test("a standing Job sits out Kubernetes' back-off only while its agents cannot register", () => {
    expect(lotOf(crashed('a', 3, { standing: true })).size).toBe(1);
    expect(ids(lotOf(done('a', { standing: true, status: { failed: 1 } })).finished)).toEqual(['a']);
  });

  test.each([false, true])('a Job that gets no Pod is reported (standing: %s)', (standing) => {
    expect(lotOf([job('a', { standing, age: 19 })]).trouble).toBeUndefined();
    expect(lotOf([job('a', { standing, age: 21 })]).trouble?.reason).toBe('PodsRefused');
  });

  test('an old standing Job between two Pods is not', () => {
    expect(lotOf([job('a', { standing: true, age: 600, status: { succeeded: 4 } })]).trouble).toBeUndefined();
  });
});

describe('telling failures from finished jobs', () => {
  test.each([0, 1])('goes by whether the agent was listed, and not by exit code %i', (exitCode) => {
    const things = [job('a'), pod('a', exited({ exitCode }))];
    expect(ids(lotOf(things).duds)).toEqual(['a']);
    expect(lotOf([things, agent('a', 'exited')]).duds).toEqual([]);
  });

  test('remembers an agent that the server has purged, for as long as its Pod exists', () => {
    const registered = new Set();
    lotOf(working('a', 'busy'), { registered });
    expect(lotOf([job('a'), pod('a', exited())], { registered }).duds).toEqual([]);
    lotOf([], { registered });
    expect(registered.size).toBe(0);
  });

  test('does not blame an agent that ran for long while nothing was read', () => {
    expect(lotOf([job('a'), pod('a', exited({ ran: 120 }))]).duds).toEqual([]);
  });

  test('does not take an agent that has exited ahead of its Pod for one that never registered', () => {
    const things = [job('a'), pod('a', running(60))];
    const registered = new Set();
    expect(lotOf(things).trouble?.reason).toBe('NotRegistering');
    expect(lotOf([things, agent('a', 'exited')], { registered }).trouble).toBeUndefined();
    expect(lotOf(things, { registered }).trouble).toBeUndefined();
  });

  test('waits for a reading from after the end', () => {
    expect(lotOf(crashed('a', 3), { readAt: NOW - 4_000 }).duds).toEqual([]);
  });

  test('keeps the place of a Job that ended unseen until that reading, or for five seconds', () => {
    expect(lotOf(crashed('a', 3), { readAt: NOW - 4_000 }).size).toBe(1);
    expect(lotOf(crashed('a', 7), { readAt: NOW - 60_000 }).size).toBe(0);
    expect(lotOf(done('a'), { readAt: NOW - 4_000 }).size).toBe(0);
  });

  test('holds two failures against the cluster, but not one', () => {
    expect(lotOf([crashed('a')]).trouble).toBeUndefined();
    expect(lotOf([crashed('a'), crashed('b')]).trouble?.reason).toBe('Crashing');
  });
});

describe('clearing up', () => {
  const litter = (things, readAt = NOW) =>
    Object.fromEntries(
      Object.entries(litterIn(lotOf(things, { readAt }), readAt)).map(([kind, list]) => [kind, ids(list)]),
    );

  test('takes a finished Job whole, and only the Pod of a standing one', () => {
    const things = [done('a'), done('b', { standing: true }), working('c', 'busy')];
    expect(litter(things)).toEqual({ jobs: ['a'], pods: ['b'], lingering: [] });
  });

  test('leaves a Pod until agents have been read since it ended', () => {
    expect(litter(done('a'), NOW - 4_000).jobs).toEqual([]);
  });

  test('leaves a Job whose evicted Pod is still finishing its run', () => {
    expect(litter([job('a', { status: { failed: 1 } }), pod('a', running(), { grace: 86_400 })]).jobs).toEqual([]);
  });

  test('keeps the six latest failures for their logs', () => {
    expect(litter(Array.from({ length: 8 }, (_, index) => crashed(index, 3 + index))).jobs).toEqual(['6', '7']);
  });

  test('cuts short a sidecar that outstays its agent, once, and never a running agent', () => {
    const things = [
      heldBySidecar('recent', 5),
      heldBySidecar('overdue', 30),
      heldBySidecar('reaped', 30, { grace: 86_400 }),
      heldBySidecar('cut', 30, { grace: 10 }),
      pod('draining', running(600), { grace: 86_400 }),
    ];
    expect(litter(things)).toEqual({ jobs: [], pods: [], lingering: ['overdue', 'reaped'] });
  });
});
