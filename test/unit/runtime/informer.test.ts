import { once } from 'node:events';
import { createServer } from 'node:http';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { expect, onTestFinished, test } from 'vitest';
import { KubeClient } from '../../../src/provider/kube/client';
import { Informer } from '../../../src/provider/kube/informer';
import { secrets } from '../../../src/provider/kube/objects';
import { eventually } from '../../../src/sandbox/clusters/wait';

const object = (name, resourceVersion) => ({ metadata: { name, resourceVersion: String(resourceVersion) } });

/** A real API server cannot be made to expire a watch or fall silent on cue, so this one is scripted. */
async function scripted(list) {
  const state = { list, watches: [], sockets: new Set() };
  const server = createServer((request, response) => {
    const query = new URL(request.url, 'http://127.0.0.1').searchParams;
    state.sockets.add(request.socket);
    if (!query.has('watch')) return response.end(JSON.stringify(state.list));
    response.flushHeaders();
    const send = (type, sent) => response.write(`${JSON.stringify({ type, object: sent })}\n`);
    state.watches.push({ from: query.get('resourceVersion'), send, end: () => response.end() });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'c', server: `http://127.0.0.1:${server.address().port}`, skipTLSVerify: true },
    { name: 'u' },
  );
  const changes = [];
  const client = new KubeClient(config, { watchSeconds: 1, watchGraceMs: 500 });
  const informer = new Informer(client, secrets, {
    onChange: (current, previous) => changes.push(`${current ? 'put' : 'gone'} ${(current ?? previous).metadata.name}`),
  });
  onTestFinished(() => {
    informer.stop();
    server.close();
  });
  return { client, informer, changes, state, watch: (index) => eventually(() => state.watches[index] ?? false) };
}

test('after a 410 it lists again, and reports what changed meanwhile', async () => {
  const { changes, state, watch } = await scripted({
    items: [object('kept', 1), object('lost', 2)],
    metadata: { resourceVersion: '2' },
  });
  const first = await watch(0);
  state.list = { items: [object('kept', 1), object('new', 8)], metadata: { resourceVersion: '9' } };
  first.send('ERROR', { code: 410, message: 'too old resource version' });
  await eventually(() => state.watches.at(-1).from === '9');
  expect(changes).toEqual(['put kept', 'put lost', 'gone lost', 'put new']);
});

test('a watch that falls silent is opened again from its last bookmark', async () => {
  const { watch } = await scripted({ items: [], metadata: { resourceVersion: '2' } });
  (await watch(0)).send('BOOKMARK', object('', 7));
  expect((await watch(1)).from).toBe('7');
});

test('our own write is not undone by older events, nor does it bring back what was deleted', async () => {
  const { informer, changes, watch } = await scripted({ items: [object('a', 1)], metadata: { resourceVersion: '1' } });
  const { send } = await watch(0);
  informer.remember(object('a', 5));
  send('MODIFIED', object('a', 3));
  send('DELETED', object('a', 6));
  await eventually(() => changes.includes('gone a'));
  informer.remember(object('a', 5));
  expect(changes).toEqual(['put a', 'put a', 'gone a']);
});

test('requests that follow one another share a connection', async () => {
  const { client, state, watch } = await scripted({ items: [], metadata: { resourceVersion: '2' } });
  await watch(0);
  state.sockets.clear();
  for (let count = 0; count < 10; count++) await client.list(secrets);
  expect(state.sockets.size).toBe(1);
});
