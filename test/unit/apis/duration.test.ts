import { expect, test } from 'vitest';
import { durationMs } from '../../../apis/duration';

test.each([
  ['0', 0],
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  ['1.5h', 5_400_000],
  ['250ms', 250],
])('%s is %d ms', (text, ms) => {
  expect(durationMs(text)).toBe(ms);
});

test.each(['1d', '5', '-5s', 'abc 5s', '5s ', ''])('"%s" is no Go duration', (text) => {
  expect(() => durationMs(text)).toThrow(/is not a duration/);
});
