import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { planJobs } from '../../../src/provider/deployment/jobs';
import { crashed, ids, job, lotOf, NOW, pod, working } from './cluster';

const STANDING = { standing: true };

function plan(things, size, standing = 0) {
  const { start, stop } = planJobs(lotOf(things), { size, standing }, NOW);
  return { start, stop: ids(stop) };
}

describe('starting Jobs', () => {
  test('counts Jobs with no Pod, pending Pods and unregistered agents as supply', () => {
    const supply = [job('a'), job('b'), pod('b'), working('c')];
    expect(plan(supply, 3)).toEqual({ start: [], stop: [] });
    expect(plan(supply, 5).start).toEqual([false, false]);
  });

  test('makes standing Jobs until the floor is full, and never more than the size', () => {
    expect(plan([working('a', 'idle', STANDING)], 4, 2).start).toEqual([true, false, false]);
    expect(plan([], 1, 3).start).toEqual([true]);
  });

  test('replaces an idle agent with a standing Job only once that has registered', () => {
    const idle = working('a', 'idle');
    expect(plan([idle], 1, 1)).toEqual({ start: [true], stop: [] });
    expect(plan([idle, working('b', undefined, STANDING)], 1, 1)).toEqual({ start: [], stop: [] });
    expect(plan([idle, working('b', 'idle', STANDING)], 1, 1)).toEqual({ start: [], stop: ['a'] });
  });

  test('waits for a busy agent to end before its place becomes a standing Job', () => {
    expect(plan([working('a', 'busy')], 1, 1)).toEqual({ start: [], stop: [] });
  });
});

describe('backing off', () => {
  test.each([
    [1, 5],
    [2, 10],
    [3, 20],
    [6, 160],
    [9, 160],
  ])('after %i failures, one Job starts once %i s have passed', (count, seconds) => {
    const failures = (since) => Array.from({ length: count }, (_, index) => crashed(`f${index}`, since + index));
    expect(plan(failures(seconds), 10).start).toEqual([]);
    expect(plan(failures(seconds + 2), 10).start).toEqual([false]);
  });

  test('starts no second probe while the first has yet to register', () => {
    expect(plan([crashed('a', 60), working('b')], 10).start).toEqual([]);
  });

  test('does not repeat a probe that has failed since the last reading', () => {
    expect(plan([crashed('a', 60), crashed('b', 0)], 10).start).toEqual([]);
  });

  test('ends as soon as a later agent registers', () => {
    expect(plan([crashed('a', 10), working('b', 'busy')], 4).start).toHaveLength(3);
  });
});

describe('stopping Jobs', () => {
  const mixed = [working('busy', 'busy'), working('idle', 'idle'), working('up'), job('pending'), pod('pending')];

  test('takes pending Pods first, then unregistered, idle and busy agents', () => {
    expect(plan(mixed, 2).stop).toEqual(['pending', 'up']);
    expect(plan(mixed, 0).stop).toEqual(['pending', 'up', 'idle', 'busy']);
  });

  test('keeps the pending Pod that has waited longest', () => {
    expect(plan([job('old'), pod('old', undefined, { age: 9 }), job('new'), pod('new')], 1).stop).toEqual(['new']);
  });

  test('takes no second agent while the Pod of a deleted Job is still there', () => {
    expect(plan([working('a', 'idle'), working('b', 'idle').slice(1)], 1).stop).toEqual(['b']);
  });

  test('takes a standing Job above the floor before an ordinary one', () => {
    expect(plan([working('a', 'idle'), working('b', 'idle', STANDING)], 1).stop).toEqual(['b']);
  });

  test('never stops the floor, nor a busy agent that the size has room for, and never starts and stops at once', () => {
    const unit = fc.record({ status: fc.constantFrom(undefined, 'idle', 'busy'), standing: fc.boolean() });
    const holds = (units, room, floor) => {
      const size = units.filter(({ status }) => status === 'busy').length + room;
      const { start, stop } = plan(
        units.map(({ status, standing }, index) => working(index, status, { standing })),
        size,
        floor,
      );
      const standers = (list) => list.filter(({ standing }) => standing).length;
      const kept = units.filter((_, index) => !stop.includes(String(index)));
      expect(stop.map((index) => units[index].status)).not.toContain('busy');
      expect(standers(kept)).toBeGreaterThanOrEqual(Math.min(floor, size, standers(units)));
      expect(kept.length + start.length).toBeGreaterThanOrEqual(size);
      expect(Math.min(start.length, stop.length)).toBe(0);
    };
    fc.assert(fc.property(fc.array(unit, { maxLength: 8 }), fc.nat(5), fc.nat(4), holds), { seed: 6, numRuns: 500 });
  });
});
