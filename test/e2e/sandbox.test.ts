import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { describe } from 'vitest';
import { events, pods, secrets } from '../../src/provider/kube/objects';
import { findBinaries } from '../../src/sandbox/clusters/binaries';
import { clientFor } from '../../src/sandbox/clusters/cluster';
import { crds, parseManifests } from '../../src/sandbox/clusters/manifests';
import { answers } from '../../src/sandbox/clusters/process';
import { Scenario } from '../../src/sandbox/scenario';
import { consistently, eventually, namespacedFleets, useSandbox } from '../support/harness';

const greeting = `
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xgreetings.example.org}
spec:
  group: example.org
  names: {kind: XGreeting, plural: xgreetings}
  claimNames: {kind: Greeting, plural: greetings}
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {to: {type: string}}}
            status: {type: object, properties: {text: {type: string}}}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: greeting}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XGreeting}
  mode: Pipeline
  pipeline:
    - {step: choose, functionRef: {name: choose}, input: {apiVersion: example.org/v1, kind: Input, word: Hello}}
    - {step: greet, functionRef: {name: greet}}
`;

// With no provider, these tests write the managed resources' status themselves.
const test = useSandbox({ provider: false });

describe.concurrent('Crossplane', () => {
  for (const scope of ['cluster', 'namespaced']) {
    test.runIf(scope === 'cluster' || namespacedFleets)(
      `composes and removes a ${scope} fleet`,
      async ({ expect, scenario }) => {
        const s = await scenario();
        const fleet = await s.fleet('prod', { clusters: [{ name: 'a' }, { name: 'b' }] }, { scope });
        const keys = async () => Object.keys(await fleet.composed()).sort();
        await eventually(async () =>
          expect(await keys()).toEqual(['agents-a', 'agents-b', 'pool', 'token-a', 'token-b']),
        );
        await fleet.reaches('Ready', 'False');

        const pool = await fleet.child('pool');
        await pool.patch({ status: { atProvider: { id: 'apool-1' } } }, 'status');
        await eventually(async () => expect((await fleet.get()).status.agentPoolId).toBe('apool-1'));

        const dropped = await fleet.child('agents-b');
        await fleet.patch({ spec: { clusters: [{ name: 'a' }] } });
        await dropped.gone();
        await fleet.delete();
        await Promise.all([fleet.gone(), pool.gone()]);
      },
    );
  }

  test('passes context between steps, and keeps a fatal result from the claim', async ({
    expect,
    scenario,
    sandbox,
  }) => {
    const plane = sandbox.controlPlane();
    await plane.crossplane.registerFunction('choose', ({ input }) => ({ context: { word: input.word } }));
    await plane.crossplane.registerFunction('greet', ({ observed, context }) => {
      const { to } = observed.composite.resource.spec;
      if (!to) return { results: [{ severity: 'Fatal', message: 'nobody to greet', target: 'CompositeAndClaim' }] };
      return {
        desired: { composite: { resource: { status: { text: `${context.word}, ${to}` } } } },
        conditions: [{ type: 'Greeted', status: 'True', reason: 'Done', target: 'CompositeAndClaim' }],
      };
    });
    await plane.install(parseManifests(greeting));
    const s = await scenario({ clusters: [] });

    const claim = await s.apply({
      apiVersion: 'example.org/v1',
      kind: 'Greeting',
      metadata: { name: 'hi' },
      spec: { to: 'Ada' },
    });
    expect((await claim.ready()).status.text).toBe('Hello, Ada');

    await claim.patch({ spec: { to: '' } });
    expect((await (await claim.composite()).reaches('Synced', 'False')).message).toContain('nobody to greet');
    expect((await claim.reaches('Greeted', 'Unknown')).reason).toBe('FatalError');
    expect((await claim.condition('Synced')).status).toBe('True');
  });
});

describe.concurrent('a scenario', () => {
  test('gives the provider its production rights and no more', async ({ expect, scenario, onTestFinished }) => {
    const s = await scenario();
    const [hub, a] = [clientFor(s.plane.providerKubeconfig()), clientFor(s.cluster('a').kubeconfig)];
    onTestFinished(() => Promise.all([hub.close(), a.close()]));
    const forbidden = { status: 403 };

    await eventually(() => Promise.all([hub.get(s.config.type, s.config.ref), hub.list(secrets)]));
    await expect(hub.delete(s.config.type, s.config.ref)).rejects.toMatchObject(forbidden);
    await expect(hub.list(crds)).rejects.toMatchObject(forbidden);
    await eventually(() => a.list(pods, { namespace: s.cluster('a').namespace }));
    await expect(a.list(pods, { namespace: s.cluster('b').namespace })).rejects.toMatchObject(forbidden);
  });

  test('loses one cluster while its neighbour on the same API server goes on', async ({
    expect,
    scenario,
    onTestFinished,
  }) => {
    const s = await scenario();
    const [a, b] = s.clusters.map(({ kubeconfig }) => clientFor(kubeconfig));
    onTestFinished(() => Promise.all([a.close(), b.close()]));
    await a.request('GET', '/version');

    await s.cluster('a').lose('silent');
    await expect(a.request('GET', '/version', { timeoutMs: 500 })).rejects.toThrow(/timeout/i);
    await s.cluster('a').lose('refusing');
    await eventually(() => expect(a.request('GET', '/version')).rejects.toThrow('ECONNREFUSED'));
    await b.request('GET', '/version');

    await s.cluster('a').restore();
    await a.request('GET', '/version');
  });

  test('finds a secret in an event, and is removed whatever holds it', async ({ expect, sandbox }) => {
    const s = await Scenario.start(sandbox);
    const pool = await s.managed('AgentPool', 'held', { forProvider: { name: 'held' } });
    await pool.patch({ metadata: { finalizers: ['example.org/held'] } });
    await s.verify();

    const metadata = { name: 'leak', namespace: s.namespace };
    await s.plane.client.create(events, { metadata, involvedObject: metadata, message: s.hcp.apiToken });
    await expect(s.verify()).rejects.toThrow('an event contains API token');

    await s.stop();
    expect([await pool.find(), await s.config.find()]).toEqual([undefined, undefined]);
  });
});

test('a composite waits for a function that is paused, and carries on with a restarted one', async ({
  expect,
  scenario,
}) => {
  const s = await scenario();
  const program = s.plane.function;
  const { pid } = program;
  program.pause();
  const fleet = await s.fleet('prod');
  await consistently(async () => expect(await fleet.composed()).toEqual({}), 1_000);

  await program.restart();
  expect(program.pid).not.toBe(pid);
  await fleet.child('pool');
});

test('nothing is left when the process that started a cluster is killed', async ({ expect }) => {
  const script = `
    import { Clusters } from './src/sandbox/clusters/clusters.ts';
    const { workspace } = await Clusters.start();
    const port = await workspace.port();
    const args = ['-e', 'http.createServer((_, response) => response.end()).listen(' + port + ', "127.0.0.1")'];
    workspace.spawn({ name: 'server', file: process.execPath, args });
    console.log(JSON.stringify({ folder: workspace.folder, url: 'http://127.0.0.1:' + port }));`;
  const parent = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script]);
  const { folder, url } = JSON.parse(await once(parent.stdout, 'data'));
  await eventually(() => answers(url)).finally(() => parent.kill('SIGKILL'));

  await eventually(() => !existsSync(folder));
  await expect(answers(url)).rejects.toThrow('fetch failed');
});

test('one message says what to install when Kubernetes cannot be found or fetched', async ({ expect, sandbox }) => {
  const empty = sandbox.workspace.folder;
  await expect(findBinaries(undefined, { PATH: empty, XDG_CACHE_HOME: empty })).rejects.toThrow(
    /^cannot find etcd, kube-apiserver, kube-controller-manager, kubectl: install micromamba/,
  );
});
