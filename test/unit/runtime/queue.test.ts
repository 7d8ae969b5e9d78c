import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Depth, Pacer, WorkQueue } from '../../../src/provider/runtime/queue';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function recording(onVisit = () => undefined, pacer = undefined) {
  const visits = [];
  const startedAt = Date.now();
  const queue = new WorkQueue(async (key, depth) => {
    visits.push({ key, depth, second: Math.round((Date.now() - startedAt) / 1_000) });
    await onVisit(key, queue);
  }, pacer);
  queue.open();
  return { queue, visits };
}

test('requests that arrive together make one visit, of the greatest depth', async () => {
  const { queue, visits } = recording();
  for (const depth of [Depth.Status, Depth.Full, Depth.Light]) queue.add('a', depth);
  await vi.runAllTimersAsync();
  expect(visits).toMatchObject([{ key: 'a', depth: Depth.Full }]);
});

test('a visit that hangs holds up its own key only, and a request made meanwhile is not lost', async () => {
  let finish;
  const { queue, visits } = recording(
    (key) => key === 'slow' && !finish && new Promise((resolve) => (finish = resolve)),
  );
  queue.add('slow');
  await vi.runAllTimersAsync();
  queue.add('slow');
  queue.add('other');
  await vi.runAllTimersAsync();
  expect(visits.map(({ key }) => key)).toEqual(['slow', 'other']);
  finish();
  await vi.runAllTimersAsync();
  expect(visits.map(({ key }) => key)).toEqual(['slow', 'other', 'slow']);
});

test('retries wait a second, then twice as long each time, up to a minute', async () => {
  const { queue, visits } = recording((key, self) => self.retry(key));
  queue.add('a');
  await vi.advanceTimersByTimeAsync(200_000);
  expect(visits.map(({ second }) => second)).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183]);
});

test('full visits are paced after a tenfold burst, and light ones are not', async () => {
  const { queue, visits } = recording(undefined, new Pacer(2));
  for (let n = 0; n < 40; n++) queue.add(`full-${n}`);
  queue.add('full-39', Depth.Light);
  await vi.advanceTimersByTimeAsync(100);
  expect(visits).toHaveLength(21);
  await vi.runAllTimersAsync();
  expect(visits.at(-1)).toEqual({ key: 'full-39', depth: Depth.Full, second: 10 });
});

test('a delay of ninety days does not fire at once', async () => {
  const { queue, visits } = recording();
  queue.addAfter('a', 90 * 86_400_000);
  await vi.advanceTimersByTimeAsync(86_400_000);
  expect(visits).toEqual([]);
});
