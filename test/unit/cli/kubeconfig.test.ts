import { delimiter, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { endpointOf } from '../../../src/cli/cluster-access/endpoint';
import { loadKubeconfig, withCluster } from '../../../src/cli/kubeconfig';
import { toYaml } from '../../../src/cli/yaml';
import { messageOf } from '../../../src/observability/errors';
import { Workspace } from '../../../src/sandbox/clusters/workspace';

const workspace = new Workspace();
afterAll(() => workspace.close());

function text(name, { cluster = {}, user = { token: 'hunter2' }, current = name } = {}) {
  return toYaml({
    'current-context': current,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { server: `https://${name}.invalid`, ...cluster } }],
    users: [{ name, user }],
  });
}

const east = workspace.write('east', text('east'));
const west = workspace.write('west', text('west'));
const absent = join(workspace.folder, 'absent');
const serverOf = (options, ...paths) =>
  loadKubeconfig(options, { KUBECONFIG: paths.join(delimiter) }).getCurrentCluster().server;

test('the files of KUBECONFIG merge as for kubectl: the first wins, and missing or empty ones are passed over', () => {
  const rival = workspace.write('rival', text('east', { cluster: { server: 'https://rival.invalid' } }));
  const paths = [absent, workspace.write('empty', ''), east, rival, west];
  expect(serverOf({}, ...paths)).toBe('https://east.invalid');
  expect(serverOf({ context: 'west' }, ...paths)).toBe('https://west.invalid');
});

test('--kubeconfig comes before KUBECONFIG', () => {
  expect(serverOf({ kubeconfig: west }, east)).toBe('https://west.invalid');
});

test('CRLF and a byte order mark change nothing', () => {
  const windows = workspace.write('windows', `\uFEFF${text('east').replaceAll('\n', '\r\n')}`);
  expect(serverOf({}, windows)).toBe('https://east.invalid');
});

test.each([
  ['a missing file', () => absent, undefined, /^there is no kubeconfig at ".*absent"/],
  ['a folder', () => workspace.folder, undefined, /cannot be read \(EISDIR\)$/],
  ['broken YAML', () => workspace.write('a', 'token: hunter2\n  b: [c'), undefined, /is not valid YAML at line 2$/],
  ['some other file', () => workspace.write('b', 'hunter2'), undefined, /has no contexts$/],
  ['an unknown context', () => east, 'north', /has no context "north"/],
  ['no current context', () => workspace.write('c', text('c', { current: '' })), undefined, /has no current context/],
  [
    'a context without a server',
    () => workspace.write('d', text('d', { cluster: { server: '' } })),
    undefined,
    /^context "d" does not lead to a cluster/,
  ],
])('%s gives one line that quotes no content', async (_, kubeconfig, context, expected) => {
  const message = await withCluster({ kubeconfig: kubeconfig(), context }, async () => 'connected').catch(messageOf);
  expect(message).toMatch(expected);
  expect(message).not.toMatch(/hunter2|\n/);
});

test.each([
  ['console.error("expired\\nlog in again"); process.exit(1)', 'expired log in again'],
  ['console.log("hunter2")', 'its plugin printed no credential'],
])('a credential plugin that fails is reported on one line, without its output: %s', async (script, reason) => {
  const user = { exec: { command: process.execPath, args: ['-e', script] } };
  const kubeconfig = workspace.write('plugin', text('cloud', { user }));
  expect(await withCluster({ kubeconfig }, async () => 'connected').catch(messageOf)).toBe(
    `cannot get credentials for context "cloud": ${reason}`,
  );
});

const own = 'https://east.invalid';
const other = 'https://private.invalid';
test.each([
  [
    'inlines an authority file',
    { 'certificate-authority': 'ca.crt' },
    undefined,
    { server: own, authority: btoa('PEM') },
  ],
  ['keeps the public roots', {}, undefined, { server: own }],
  ['never skips verification', { 'insecure-skip-tls-verify': true }, undefined, { server: own, authority: 'own' }],
  [
    "trusts the cluster's authority at another address",
    { 'tls-server-name': 'x' },
    other,
    { server: other, authority: 'own' },
  ],
])("the provider's kubeconfig %s", (_, cluster, server, expected) => {
  workspace.write('ca.crt', 'PEM');
  const config = loadKubeconfig({ kubeconfig: workspace.write('tls', text('east', { cluster })) });
  expect(endpointOf(config.getCurrentCluster(), server, 'own')).toEqual(expected);
});
