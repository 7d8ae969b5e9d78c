import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allocate } from '../../../src/provider/scaling/allocate';

const slot = (key, more) => ({ key, weight: 1, priority: 0, floor: 0, cap: Infinity, pinned: 0, ...more });
const split = (total, slots) => Object.fromEntries(allocate(total, slots));
const sum = (numbers) => numbers.reduce((all, number) => all + number, 0);

const slots = fc
  .array(
    fc.record({
      weight: fc.integer({ min: 1, max: 5 }),
      priority: fc.nat(2),
      floor: fc.nat(3),
      cap: fc.oneof(fc.constant(Infinity), fc.nat(15)),
      pinned: fc.oneof(fc.constant(0), fc.nat(6)),
      previous: fc.option(fc.nat(15), { nil: undefined }),
    }),
    { minLength: 1, maxLength: 5 },
  )
  .map((all) => all.map((each, n) => ({ ...each, key: `c${n}`, pinned: Math.min(each.pinned, each.cap) })));
const forAny = (check) => fc.assert(fc.property(fc.nat(60), slots, check), { seed: 1, numRuns: 500 });
const leastOf = ({ floor, cap, pinned }) => Math.max(pinned, Math.min(floor, cap));
const continued = (total, all) => all.map((each) => ({ ...each, previous: split(total, all)[each.key] }));

test('floors come first, then priorities, then weights', () => {
  const all = [slot('a', { weight: 2, cap: 6 }), slot('b', { cap: 4 }), slot('c', { priority: 1, floor: 1 })];
  expect([1, 7, 14].map((total) => split(total, all))).toEqual([
    { a: 0, b: 0, c: 1 },
    { a: 4, b: 2, c: 1 },
    { a: 6, b: 4, c: 4 },
  ]);
});

test('a large total is split as if its agents had been added one at a time', () =>
  forAny((total, all) => {
    let stepped = all.map((each) => ({ ...each, weight: each.weight ** 4, previous: undefined }));
    const atOnce = split(total * 3, stepped);
    for (let size = 0; size <= total * 3; size++) stepped = continued(size, stepped);
    expect(Object.fromEntries(stepped.map(({ key, previous }) => [key, previous]))).toEqual(atOnce);
  }));

test('the parts add up to the total, as far as caps and pinned agents allow', () =>
  forAny((total, all) => {
    const [least, most] = [sum(all.map(({ pinned }) => pinned)), sum(all.map(({ cap }) => cap))];
    expect(sum(Object.values(split(total, all)))).toBe(Math.max(least, Math.min(total, most)));
  }));

test('every part keeps its bounds', () =>
  forAny((total, all) => {
    const floorsFit = total >= sum(all.map(leastOf));
    for (const each of all) {
      expect(split(total, all)[each.key]).toBeLessThanOrEqual(each.cap);
      expect(split(total, all)[each.key]).toBeGreaterThanOrEqual(floorsFit ? leastOf(each) : each.pinned);
    }
  }));

test('a later priority gets only what the earlier ones cannot take', () =>
  forAny((total, all) => {
    const counts = split(total, all);
    const firstWithRoom = Math.min(...all.filter(({ key, cap }) => counts[key] < cap).map(({ priority }) => priority));
    expect(all.filter((each) => each.priority > firstWithRoom && counts[each.key] > leastOf(each))).toEqual([]);
  }));

test('the order of the clusters does not matter', () =>
  forAny((total, all) => void expect(split(total, all.toReversed())).toEqual(split(total, all))));

test('an equal total moves nobody', () =>
  forAny((total, all) => void expect(split(total, continued(total, all))).toEqual(split(total, all))));

test('one agent more or fewer changes one cluster at most', () =>
  forAny((total, all) => {
    const [before, next] = [split(total, all), continued(total, all)];
    for (const after of [split(total + 1, next), split(total - 1, next)]) {
      expect(sum(all.map(({ key }) => Math.abs(after[key] - before[key])))).toBeLessThanOrEqual(1);
    }
  }));

test('with nothing else in the way, a multiple of the weights is split exactly', () =>
  forAny((times, all) => {
    const counts = split(
      times * sum(all.map(({ weight }) => weight)),
      all.map(({ key, weight }) => slot(key, { weight })),
    );
    expect(Object.values(counts)).toEqual(all.map(({ weight }) => weight * times));
  }));
