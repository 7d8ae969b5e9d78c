import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Budget, createBudgets, ratesFor } from '../../../src/provider/hcp/budget';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

async function admissions(budget, lanes) {
  const log = [];
  for (const lane of lanes) void budget.take(lane).then(() => log.push({ lane, at: Date.now() }));
  await vi.advanceTimersByTimeAsync(120_000);
  return log;
}

test('no more requests start in a window than the rate allows', async () => {
  const log = await admissions(new Budget({ requests: 2, perMs: 1_000 }), Array(5).fill('other'));
  expect(log.map(({ at }) => at)).toEqual([0, 0, 1_000, 1_000, 2_000]);
});

test.each([
  ['its answer', 700, 1_700],
  ['two seconds without one', 15_000, 3_000],
])('a request that is spent counts from %s', async (_title, tookMs, nextAt) => {
  const budget = new Budget({ requests: 1, perMs: 1_000 });
  void budget.spend('other', () => new Promise((resolve) => setTimeout(resolve, tookMs)));
  expect(await admissions(budget, ['other'])).toEqual([{ lane: 'other', at: nextAt }]);
});

test('the lanes take turns, so a long queue in one does not starve the other', async () => {
  const lanes = ['other', 'other', 'other', 'other', 'scaling', 'scaling'];
  const log = await admissions(new Budget({ requests: 1, perMs: 100 }), lanes);
  expect(log.map(({ lane }) => lane)).toEqual(['other', 'scaling', 'other', 'scaling', 'other', 'other']);
});

test('a pause holds every request, and a shorter one does not end it', async () => {
  const budget = new Budget({ requests: 10, perMs: 1_000 });
  budget.pause(5_000);
  budget.pause(1_000);
  expect((await admissions(budget, ['other', 'scaling'])).map(({ at }) => at)).toEqual([5_000, 5_000]);
});

test('run lists that were saved are spent a second apart, but only a few', async () => {
  const log = await admissions(createBudgets().runList, Array(8).fill('scaling'));
  const gaps = log.slice(1).map(({ at }, index) => Math.round((at - log[index].at) / 1_000));
  expect(gaps).toEqual([1, 1, 1, 1, 2, 4, 4]);
});

test('however run lists are asked for, a minute holds twenty at most and none waits four seconds', async () => {
  const pauses = fc.array(fc.oneof(fc.constant(0), fc.nat(12_000)), { minLength: 60, maxLength: 60 });
  const holds = async (pausesMs) => {
    const { runList } = createBudgets();
    const times = [];
    for (const pauseMs of pausesMs) {
      await vi.advanceTimersByTimeAsync(pauseMs);
      expect(runList.waitMs()).toBeLessThan(4_000);
      const taken = runList.take('scaling');
      await vi.runAllTimersAsync();
      times.push((await taken).at);
    }
    expect(times.slice(20).filter((at, index) => at - times[index] <= 60_000)).toEqual([]);
  };
  await fc.assert(fc.asyncProperty(pauses, holds), { seed: 1, numRuns: 30 });
});

test.each([1, 2, 3, 12])('%i control planes together stay within both limits', (count) => {
  const { general, runList } = ratesFor(20, count);
  expect((count * general.requests * 1_000) / general.perMs).toBeLessThanOrEqual(10);
  expect((count * runList.requests * 60_000) / runList.perMs).toBeLessThanOrEqual(20);
});
