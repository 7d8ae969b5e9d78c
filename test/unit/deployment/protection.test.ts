import { expect, test } from 'vitest';
import { markPods } from '../../../src/provider/deployment/protection';
import { LABEL } from '../../../src/provider/marks';

/** The label that a protected Pod is given when a reading does not list its agent. */
async function labelsWritten({ complete }) {
  const written = [];
  const patch = async (_type, _ref, { metadata }) => written.push(metadata.labels[LABEL.protected]);
  const pod = { metadata: { name: 'agent', labels: { [LABEL.protected]: 'true' } } };
  const stock = {
    pods: new Map([['agent', pod]]),
    census: { serving: [], silent: [], draining: [] },
    unread: new Set(),
  };
  await markPods({ target: { client: { patch }, pods: { remember() {} } } }, stock, 'Busy', complete);
  return written;
}

test('only a complete reading takes the protection from a Pod whose agent it does not list', async () => {
  expect(await labelsWritten({ complete: true })).toEqual([null]);
  expect(await labelsWritten({ complete: false })).toEqual([]);
});
