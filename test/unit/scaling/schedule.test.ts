import { expect, test } from 'vitest';
import { scheduledMinimum } from '../../../src/provider/scaling/schedule';

const QUARTER_MS = 900_000;

/** The UTC times at which a window opens and closes in the three days from `day`. */
function changes(window, day) {
  const openAt = (at) => scheduledMinimum([{ ...window, minReplicas: 1 }], at);
  return Array.from({ length: 3 * 96 }, (_, n) => Date.parse(day) + n * QUARTER_MS)
    .filter((at) => openAt(at) !== openAt(at - 1))
    .map((at) => new Date(at).toISOString().slice(8, 16));
}

const BERLIN = { timeZone: 'Europe/Berlin' };

test.each([
  [
    'is in UTC by default, on the days named',
    { days: ['Tue'], start: '09:00', end: '18:00' },
    '2026-03-02',
    ['03T09:00', '03T18:00'],
  ],
  [
    'past midnight belongs to the day on which it opens',
    { days: ['Sun'], start: '22:00', end: '06:00' },
    '2026-02-28',
    ['01T22:00', '02T06:00'],
  ],
  ['can end at 24:00', { days: ['Mon'], start: '20:00', end: '24:00' }, '2026-03-02', ['02T20:00', '03T00:00']],
  [
    'with equal times lasts a day',
    { days: ['Mon'], start: '08:00', end: '08:00' },
    '2026-03-02',
    ['02T08:00', '03T08:00'],
  ],
  [
    'takes its day from its own zone',
    { days: ['Mon'], start: '01:00', end: '02:00', timeZone: 'Asia/Kathmandu' },
    '2026-03-01',
    ['01T19:15', '01T20:15'],
  ],
  [
    'follows the clock into summer time',
    { ...BERLIN, days: ['Sat', 'Sun'], start: '09:00', end: '18:00' },
    '2026-03-28',
    ['28T08:00', '28T17:00', '29T07:00', '29T16:00'],
  ],
  [
    'that starts in the skipped hour opens when that hour ends',
    { ...BERLIN, days: ['Sun'], start: '02:30', end: '04:00' },
    '2026-03-28',
    ['29T01:00', '29T02:00'],
  ],
  [
    'is an hour longer in the night when summer time ends',
    { ...BERLIN, days: ['Sat'], start: '22:00', end: '06:00' },
    '2026-10-24',
    ['24T20:00', '25T05:00'],
  ],
])('a window %s', (_title, window, day, expected) => {
  expect(changes(window, day)).toEqual(expected);
});

test('the highest of the open windows holds', () => {
  const windows = [
    { start: '08:00', end: '18:00', minReplicas: 3 },
    { start: '11:00', end: '13:00', minReplicas: 7 },
  ];
  const at = (time) => scheduledMinimum(windows, Date.parse(`2026-03-02T${time}Z`));
  expect(['07:00', '09:00', '12:00'].map(at)).toEqual([0, 3, 7]);
});
