import { expect, test } from 'vitest';
import { idealBatchMs } from '../../../bench/jobs/ideal';

const run = { planMs: 10, applyMs: 20 };

test("the benchmark's ideal starts a Pod for each job, and an apply's only after its plan", () => {
  expect(idealBatchMs([run], { slots: 5, readyMs: 3 })).toBe(3 + 10 + 3 + 20);
});

test("the benchmark's ideal leaves no slot empty while a job waits", () => {
  expect(idealBatchMs([run, run, run, run], { slots: 2, readyMs: 3 })).toBe(2 * (3 + 10 + 3 + 20));
});
