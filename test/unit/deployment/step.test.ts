import { expect, test } from 'vitest';
import { nextStep } from '../../../src/provider/deployment/step';
import { emptyLot } from '../../../src/provider/deployment/stock';
import { LABEL } from '../../../src/provider/marks';

const NOW = 1e12;
const FRESH = { complete: true, doneAt: NOW };
const revision = (name) => ({ name });
const lot = (name, size, more = {}) => ({ ...emptyLot(name), size, serving: size, seen: size > 0, ...more });
const unread = (name, size) => lot(name, size, { serving: 0, seen: false });

function step(lots, { reading, refused, ...goal }) {
  const whole = { desired: 4, wanted: revision('new'), fallback: revision('old'), revoked: new Set(), ...goal };
  const { sizes, ...rest } = nextStep(whole, { lots, reading, refused, now: NOW });
  return { ...Object.fromEntries(lots.map((each) => [each.revision, sizes.get(each.revision) ?? 0])), ...rest };
}

test('a fresh reading retires the old agents and promotes their replacement', () => {
  expect(step([lot('new', 4), lot('old', 1)], { reading: FRESH })).toEqual({
    new: 4,
    old: 0,
    promote: true,
    needsReading: false,
  });
});

test.each([
  ['stale', { ...FRESH, doneAt: NOW - 10_000 }],
  ['partial', { ...FRESH, complete: false }],
])('a %s reading shrinks and promotes nothing, and asks for a better one', (_, reading) => {
  expect(step([lot('new', 4), lot('old', 1)], { reading })).toEqual({
    new: 4,
    old: 1,
    promote: false,
    needsReading: true,
  });
});

test('old agents that have only missed their pings stay until their replacements register', () => {
  const lots = [lot('new', 1), lot('old', 3, { serving: 0, silent: 3 })];
  expect(step(lots, { reading: FRESH })).toMatchObject({ new: 2, old: 3, promote: false });
});

test('after a restart, a rollout stands still until the first reading', () => {
  expect(step([unread('new', 3), unread('old', 2)], {})).toMatchObject({ new: 3, old: 2 });
});

test('with no reading, growth goes to the proven revision', () => {
  expect(step([unread('new', 1), unread('old', 2)], { desired: 6 })).toMatchObject({ new: 1, old: 5 });
});

test('a drain needs no reading, unless a signal could end a run', () => {
  const drain = { desired: 0, retiring: true };
  expect(step([unread('new', 1), unread('old', 2)], drain)).toMatchObject({ new: 0, old: 0 });
  const units = [{ pod: { fragile: true } }, { pod: { fragile: true } }];
  expect(step([{ ...unread('old', 2), units }], drain)).toMatchObject({ old: 2 });
});

test('agents on a revoked token are replaced at once, whatever the list says of them', () => {
  const dead = lot('dead', 4, { deployment: { metadata: { labels: { [LABEL.token]: 'leaked' } } } });
  const goal = { reading: FRESH, fallback: revision('new'), revoked: new Set(['leaked']) };
  expect(step([lot('new', 0), dead], goal)).toMatchObject({ new: 4, dead: 0 });
});

test('a refusal of the old revision does not hold back the new one that mends it', () => {
  expect(step([lot('new', 1), lot('old', 0)], { reading: FRESH, refused: 'old' })).toMatchObject({ new: 4, old: 0 });
});

test('at the agent limit, a failed canary gives its slot back, and is removed for another try after ten minutes', () => {
  const after = (minutes) => {
    const pod = { metadata: { creationTimestamp: new Date(NOW - minutes * 60_000).toISOString() } };
    const canary = { ...unread('new', 1), units: [{ pod }], trouble: { reason: 'Crashing' } };
    return step([canary, lot('old', 3)], { reading: FRESH, tight: 'turn' });
  };
  expect([after(9), after(11)]).toMatchObject([
    { new: 1, old: 4 },
    { new: 0, old: 4 },
  ]);
});

test("an old busy Job is left to end by itself, while a Deployment's busy agent is replaced", () => {
  const busy = (more) => step([lot('new', 3), lot('old', 1, { busy: 1, ...more })], { reading: FRESH });
  expect(busy({ jobs: [{ metadata: {} }] })).toMatchObject({ new: 3, old: 1, promote: true });
  expect(busy({ deployment: { metadata: {} } })).toMatchObject({ new: 4, old: 1, promote: false });
});

test('the new revision grows further only when the old Pods that it replaced have been stopped', () => {
  const old = (pods) => lot('old', 3, { deployment: { metadata: {} }, units: Array(pods).fill({}) });
  expect([4, 3].map((pods) => step([lot('new', 1), old(pods)], { reading: FRESH }).new)).toEqual([1, 2]);
});

test('a busy Pod that outlasts its deleted Deployment takes nothing from the new revision', () => {
  expect(step([lot('new', 4), lot('old', 1, { busy: 1 })], { reading: FRESH })).toMatchObject({ new: 4, old: 0 });
});

test('agents that a signal would kill stay in an earlier pool unless known to be idle, and take nothing from the new one', () => {
  const fragile = (state) => ({
    metadata: {},
    fragile: true,
    status: { containerStatuses: [{ name: 'tfc-agent', state }] },
  });
  const after = (reading, state = { running: {} }) => {
    const units = [{ agent: { status: 'busy' } }, {}, {}].map((unit) => ({ ...unit, pod: fragile(state) }));
    const old = { ...unread('old', 3), silent: 3, units, earlier: { reading } };
    return step([lot('new', 4), old], { reading: FRESH, fallback: revision('new') });
  };
  expect([
    after(FRESH),
    after({ ...FRESH, doneAt: NOW - 10_000 }),
    after(undefined),
    after(undefined, { waiting: { reason: 'CrashLoopBackOff' } }),
  ]).toMatchObject([1, 3, 3, 0].map((old) => ({ new: 4, old })));
});

test('at the agent limit, a new pool gets a slot only when an agent that a signal would kill is idle in the old one', () => {
  const withBusy = (count) => {
    const pod = { metadata: {}, fragile: true };
    const units = [0, 1].map((index) => ({ pod, agent: index < count ? { status: 'busy' } : undefined }));
    const old = { ...unread('old', 2), silent: 2, units, jobs: [{ metadata: {} }], earlier: { reading: FRESH } };
    return step([lot('new', 0), old], { reading: FRESH, desired: 2, tight: 'turn' });
  };
  expect([withBusy(2), withBusy(1)]).toMatchObject([
    { new: 0, old: 2 },
    { new: 1, old: 1 },
  ]);
});
