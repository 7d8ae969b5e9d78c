import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:http2';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { Client, credentials, status } from '@grpc/grpc-js';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createCertificate } from '../../../src/sandbox/clusters/certificate';
import { answers } from '../../../src/sandbox/clusters/process';
import { eventually } from '../../../src/sandbox/clusters/wait';
import { Workspace } from '../../../src/sandbox/clusters/workspace';
import { runFunction } from '../../../src/sandbox/crossplane/protocol';
import { requestFor } from './support';

const workspace = new Workspace();
const certificate = await createCertificate();
const tlsFolder = workspace.writeCertificate('tls', certificate);
const request = runFunction.requestSerialize(requestFor({}));

beforeAll(() => {
  workspace.write('package.json', '{"type":"module"}');
  execFileSync(process.execPath, ['scripts/build.mjs', join(workspace.folder, 'dist')]);
}, 60_000);
afterAll(() => workspace.close());

async function launch(flags = [], env = {}) {
  const [address, metrics] = [`127.0.0.1:${await workspace.port()}`, `127.0.0.1:${await workspace.port()}`];
  const entry = join(workspace.folder, 'dist', 'tfagents.js');
  const args = [entry, 'function', `--address=${address}`, `--metrics-address=${metrics}`, ...flags];
  const child = workspace.spawn({ name: address, file: process.execPath, args, env });
  return { child, address, url: `http://${metrics}` };
}

async function start(flags, env) {
  const server = await launch(flags, env);
  await server.child.ready(() => answers(`${server.url}/readyz`));
  return server;
}

function tlsAs(client) {
  return credentials.createSsl(
    Buffer.from(certificate.cert),
    client && Buffer.from(client.key),
    client && Buffer.from(client.cert),
  );
}

/** Returns a function that calls the server over one connection. */
function callerOf(address, identity = tlsAs(certificate)) {
  const client = new Client(address, identity, {
    'grpc.ssl_target_name_override': 'localhost',
    'grpc.enable_http_proxy': 0,
  });
  onTestFinished(() => client.close());
  return (bytes = request, path = runFunction.path) =>
    new Promise((resolve, reject) => {
      client.makeUnaryRequest(
        path,
        (same) => same,
        runFunction.responseDeserialize,
        bytes,
        (error, response) => (error ? reject(error) : resolve(response)),
      );
    });
}

const composed = { meta: { tag: 'tag' }, desired: { resources: { pool: { resource: { kind: 'AgentPool' } } } } };

describe('with certificates', () => {
  let server;
  beforeAll(async () => {
    server = await start(['--debug', '--max-recv-message-size=1'], { TLS_SERVER_CERTS_DIR: tlsFolder });
  }, 60_000);

  test.each(['v1', 'v1beta1'])('it answers protocol %s', async (version) => {
    expect(await callerOf(server.address)(request, runFunction.path.replace('v1', version))).toMatchObject(composed);
  });

  test('it refuses plaintext, and a client with no certificate or a foreign one', async () => {
    for (const identity of [credentials.createInsecure(), tlsAs(undefined), tlsAs(await createCertificate())]) {
      await expect(callerOf(server.address, identity)()).rejects.toMatchObject({ code: status.UNAVAILABLE });
    }
  });

  test('it answers a burst of calls on one connection', async () => {
    const call = callerOf(server.address);
    await call();
    expect(await Promise.all(Array.from({ length: 50 }, () => call()))).toMatchObject(Array(50).fill(composed));
  });

  test('it refuses an oversized or malformed request, and carries on', async () => {
    const call = callerOf(server.address);
    await expect(call(Buffer.alloc(1024 * 1024 + 1))).rejects.toMatchObject({ code: status.RESOURCE_EXHAUSTED });
    await expect(call(request.subarray(0, -1))).rejects.toMatchObject({ code: status.INVALID_ARGUMENT });
    expect(await call()).toMatchObject(composed);
  });

  test('it times each call by outcome, and logs nothing of what a request holds', async () => {
    const observed = { pool: { status: { note: 'hunter2' } } };
    const bad = { ...requestFor({ mode: 'hunter2' }, { observed }), meta: { tag: 'the-bad-one' } };
    await callerOf(server.address)(runFunction.requestSerialize(bad));
    const metrics = await (await fetch(`${server.url}/metrics`)).text();
    expect(metrics).toContain('tfagents_function_duration_seconds_count{outcome="fatal"} 1\n');
    await eventually(() => expect(server.child.log()).toContain('the-bad-one'));
    expect(server.child.log()).not.toContain('hunter2');
  });
});

test('it serves plaintext on a Unix socket when told to', async () => {
  const socket = join(workspace.folder, 'function.sock');
  await start(['--insecure', '--network=unix', `--address=${socket}`]);
  expect(await callerOf(`unix:${socket}`, credentials.createInsecure())()).toMatchObject(composed);
});

test('on SIGTERM it stops being ready, answers the call under way and exits cleanly', async () => {
  const { child, address, url } = await start(['--insecure']);
  const session = connect(`http://${address}`);
  onTestFinished(() => session.destroy());
  const stream = session.request({ ':method': 'POST', ':path': runFunction.path, 'content-type': 'application/grpc' });
  const header = Buffer.alloc(5);
  header.writeUInt32BE(request.length, 1);
  await new Promise((resolve) => stream.write(header, resolve));
  await new Promise((resolve) => session.ping(resolve));

  child.signal('SIGTERM');
  await once(session, 'goaway');
  expect([await answers(`${url}/readyz`), await answers(`${url}/healthz`)]).toEqual([false, true]);
  const answer = Buffer.concat(await stream.end(request).toArray());
  expect(runFunction.responseDeserialize(answer.subarray(header.length))).toMatchObject(composed);
  expect(await child.exited).toBe(0);
});

test('on SIGTERM a connection that never speaks does not keep it running', async () => {
  const { child, address } = await start([`--tls-certs-dir=${tlsFolder}`]);
  const [host, port] = address.split(':');
  const socket = createConnection({ host, port }).on('error', () => {});
  onTestFinished(() => socket.destroy());
  await once(socket, 'connect');
  expect(await callerOf(address)()).toMatchObject(composed);
  expect(await child.end('SIGTERM')).toBe(0);
});

function damaged(file) {
  const folder = workspace.writeCertificate('damaged', certificate);
  workspace.write(join('damaged', file), 'x');
  return [`--tls-certs-dir=${folder}`];
}

test.each([
  ['no certificates', () => [], /set TLS_SERVER_CERTS_DIR/],
  [
    'a missing certificate',
    () => [`--tls-server-certs-dir=${workspace.folder}`],
    /cannot load the certificates.*ca\.crt/,
  ],
  ['a damaged key', () => damaged('tls.key'), /cannot load/],
  ['a damaged authority', () => damaged('ca.crt'), /cannot load/],
  ['an address with no port', () => ['--insecure', '--address=localhost'], /not a listen address/],
  ['a size that is no number', () => ['--max-recv-message-size=4MB'], /1 to 1024/],
])('with %s it exits with one line', async (_, flags, message) => {
  const { child } = await launch(flags());
  expect(await child.exited).toBe(1);
  expect(child.log().trim().split('\n')).toEqual([expect.stringMatching(message)]);
});
