import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { summarizeAll } from '../../../src/cli/status/fleet';
import { renderFleets } from '../../../src/cli/status/table';
import { cluster, condition, demand, fleetObject, ready } from './fleets';

const fleets = summarizeAll([
  fleetObject({
    demand: demand({ waiting: 12, limitedBy: 'maxReplicas' }),
    clusters: [
      cluster('east'),
      cluster('west', { state: 'Failing', desired: 0, registered: 0, reason: 'Unreachable' }),
    ],
    conditions: [ready, condition('Degraded', 'True', 'ClusterFailing', 'cluster "west": no answer')],
  }),
  { ...fleetObject({ name: 'new', spec: { autoscaling: null } }), status: undefined },
]);

test('fleets, their clusters and their problems are shown in order of name', () => {
  expect(renderFleets(fleets, { color: false }).split('\n')).toEqual([
    'FLEET  POOL     STATE     WAITING  BUSY  EXTERNAL  DESIRED  LIMITED BY',
    'new    -        NotReady  -        -     -         -        -',
    'prod   apool-1  Degraded  12       2     0         3        maxReplicas',
    '',
    'FLEET  CLUSTER  STATE    DESIRED  REGISTERED  OUTDATED  DRAINING  REASON',
    'prod   east     Healthy  3        2           0         0         -',
    'prod   west     Failing  0        0           0         0         Unreachable',
    '',
    'prod: ClusterFailing: cluster "west": no answer',
  ]);
});

test('colour moves no column', () => {
  const colored = renderFleets(fleets, { color: true });
  expect(colored).toContain('\x1b[31mFailing\x1b[39m');
  expect(stripVTControlCharacters(colored)).toBe(renderFleets(fleets, { color: false }));
});

test('a fleet that is being deleted says so, though it still serves', () => {
  const object = fleetObject();
  object.metadata.deletionTimestamp = '2026-01-05T09:00:00Z';
  expect(renderFleets(summarizeAll([object]), { color: false, namespaces: true })).toMatch(
    /^platform\/prod +apool-1 +Deleting/m,
  );
});

test("a message's control characters do not reach the terminal", () => {
  const conditions = [condition('Synced', 'False', 'ReconcileError', 'a\x1b[2J\nb')];
  const text = renderFleets(summarizeAll([fleetObject({ conditions })]), { color: false });
  expect(text.split('\n').at(-1)).toBe('prod: ReconcileError: a [2J b');
});
