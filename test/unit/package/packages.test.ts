import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { create, extract } from 'tar';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { crane, findCrane } from '../../../scripts/package/crane';
import { parseManifests } from '../../../src/sandbox/clusters/manifests';
import { answers } from '../../../src/sandbox/clusters/process';
import { Workspace } from '../../../src/sandbox/clusters/workspace';

vi.setConfig({ testTimeout: 120_000, hookTimeout: 300_000 });

const run = promisify(execFile);
const workspace = new Workspace();
const scratch = (name) => join(workspace.folder, name);
let registry;
let printed;

beforeAll(async () => {
  registry = `127.0.0.1:${await workspace.port()}`;
  const args = ['registry', 'serve', '--address', registry];
  await workspace
    .spawn({ name: 'registry', file: await findCrane(), args })
    .ready(() => answers(`http://${registry}/v2/`));
  for (const architecture of ['amd64', 'arm64']) await pushBase(architecture);
  await crane('index', 'append', '-t', `${registry}/base`, ...['amd64', 'arm64'].map((a) => `-m${registry}/base:${a}`));
  printed = await build('--push');
});
afterAll(() => workspace.close());

/** Like Node's own image, it has Docker's media types, an entrypoint and a default argument. */
async function pushBase(architecture) {
  const image = `${registry}/base:${architecture}`;
  workspace.write('base/architecture', architecture);
  await create({ file: scratch('base.tar'), cwd: scratch('base') }, ['architecture']);
  await crane('append', '-f', scratch('base.tar'), '-t', image);
  await crane(
    'mutate',
    image,
    `--set-platform=linux/${architecture}`,
    '--entrypoint=sh',
    '--cmd=node',
    '--env=PATH=/x',
  );
}

async function build(...flags) {
  const defaults = [
    '--registry',
    registry,
    '--base-image',
    `${registry}/base`,
    '--out',
    scratch('out'),
    '--tag',
    'v1.2.3',
  ];
  const { stdout } = await run(process.execPath, ['--import', 'tsx', 'scripts/package.ts', ...defaults, ...flags]);
  return stdout.trim().split('\n');
}

const imageOf = (name) => `${registry}/crossplane-contrib/${name}:v1.2.3`;
const inspect = async (what, name, architecture = 'amd64') =>
  JSON.parse(await crane(what, `--platform=linux/${architecture}`, imageOf(name)));

async function filesOf(name, architecture = 'amd64') {
  const cwd = scratch(`${name}-${architecture}`);
  mkdirSync(cwd, { recursive: true });
  await crane('export', `--platform=linux/${architecture}`, imageOf(name), `${cwd}.tar`);
  await extract({ file: `${cwd}.tar`, cwd });
  return cwd;
}

/** Reads a package as Crossplane does: from the one marked layer. */
async function contentsOf(name) {
  const marked = (await inspect('manifest', name)).layers.filter(
    (l) => l.annotations?.['io.crossplane.xpkg'] === 'base',
  );
  expect(marked).toHaveLength(1);
  const response = await fetch(`http://${registry}/v2/crossplane-contrib/${name}/blobs/${marked[0].digest}`);
  const file = workspace.write(`${name}-marked/layer.tgz`, Buffer.from(await response.arrayBuffer()));
  await extract({ file, cwd: scratch(`${name}-marked`) });
  return parseManifests(readFileSync(scratch(`${name}-marked/package.yaml`), 'utf8'));
}

const typesOf = (objects) => objects.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`);

test('all four packages are valid images, pushed under the digests that are printed', async () => {
  const images = [
    'provider-tfagents',
    'function-tfagents',
    'configuration-tfagents',
    'configuration-tfagents-namespaced',
  ].map(imageOf);
  expect(printed).toEqual(await Promise.all(images.map(async (image) => `${image}@${await crane('digest', image)}`)));
  for (const image of images) expect(await crane('validate', '--remote', image)).toMatch(/^PASS/);
});

test('a later build into another folder gives the same digests', async () => {
  expect(await build('--out', scratch('again'), '--registry', `${registry}/`)).toEqual(printed);
});

test('the Provider holds every CRD and declares safe-start', async () => {
  const [meta, ...rest] = await contentsOf('provider-tfagents');
  expect(meta).toMatchObject({ kind: 'Provider', spec: { capabilities: ['safe-start'] } });
  expect(rest.map(({ metadata }) => `${metadata.name}.yaml`)).toEqual(readdirSync('package/crds'));
});

test('the Function holds its Input and can compose', async () => {
  expect(await contentsOf('function-tfagents')).toMatchObject([
    { kind: 'Function', spec: { capabilities: ['composition'] } },
    { kind: 'CustomResourceDefinition', spec: { names: { kind: 'Input' } } },
  ]);
});

test.each([
  ['configuration-tfagents', 'v1', '>=v1.20.0-0'],
  ['configuration-tfagents-namespaced', 'v2', '>=v2.0.0-0'],
])('%s holds a %s XRD and depends on the packages that were pushed with it', async (name, xrdVersion, version) => {
  const objects = await contentsOf(name);
  expect(typesOf(objects)).toEqual([
    'meta.pkg.crossplane.io/v1 Configuration',
    'apiextensions.crossplane.io/v1 Composition',
    `apiextensions.crossplane.io/${xrdVersion} CompositeResourceDefinition`,
  ]);
  expect(objects[0].spec).toMatchObject({
    crossplane: { version },
    dependsOn: [
      { kind: 'Provider', package: `${registry}/crossplane-contrib/provider-tfagents`, version: '>=v1.2.3' },
      { kind: 'Function', package: `${registry}/crossplane-contrib/function-tfagents`, version: '>=v1.2.3' },
    ],
  });
  expect(objects[1].spec.pipeline[0].functionRef.name).toBe('crossplane-contrib-function-tfagents');
});

describe.each(['provider', 'function'])('the %s image', (command) => {
  const name = `${command}-tfagents`;

  test.each(['amd64', 'arm64'])('stands on the %s base and runs as user 2000 with no default argument', async (cpu) => {
    const { architecture, config } = await inspect('config', name, cpu);
    expect(architecture).toBe(cpu);
    expect(config).toMatchObject({ User: '2000:2000', Env: ['PATH=/x'] });
    expect(config).not.toHaveProperty('Cmd');
    expect(readFileSync(join(await filesOf(name, cpu), 'architecture'), 'utf8')).toBe(cpu);
  });

  test('has an entrypoint that starts its own command', async () => {
    const [node, script, ...args] = (await inspect('config', name)).config.Entrypoint;
    expect(node).toBe('node');
    const { stdout } = await run(process.execPath, [join(await filesOf(name), script), ...args, '--help']);
    expect(stdout).toMatch(`Usage: tfagents ${command} `);
  });

  test('holds no sandbox and runs no other command', async () => {
    const script = join(await filesOf(name), 'app/tfagents.js');
    expect(readFileSync(script, 'utf8').includes('kube-controller-manager')).toBe(false);
    await expect(run(process.execPath, [script, 'cluster-access', 'east', '--dry-run'])).rejects.toMatchObject({
      stderr: `error: this image runs only "tfagents ${command}"\n`,
    });
  });

  test('carries the licences and versions of the libraries that it bundles', async () => {
    const library = join(await filesOf(name), 'app/bundled/node_modules/commander');
    expect(readdirSync(library)).toEqual(['LICENSE', 'package.json']);
  });

  test("gets the same files from the Dockerfile's build step", async () => {
    const [unpacked, packed] = [scratch(`unpacked-${command}`), await filesOf(name)];
    await run(process.execPath, ['--import', 'tsx', 'scripts/package/unpack.ts', command, unpacked]);
    for (const path of ['package.yaml', 'app/package.json', 'app/tfagents.js']) {
      expect(readFileSync(join(unpacked, path)).equals(readFileSync(join(packed, path))), path).toBe(true);
    }
  });
});

test('one architecture gives a plain image, which Crossplane reads whatever its platform', async () => {
  await build('--architectures', 'arm64', '--node', '/nodejs/bin/node', '--tag', 'v1.2.4', '--push');
  const image = `${registry}/crossplane-contrib/provider-tfagents:v1.2.4`;
  const { architecture, config } = JSON.parse(await crane('config', '--platform=linux/amd64', image));
  expect([architecture, config.Entrypoint[0]]).toEqual(['arm64', '/nodejs/bin/node']);
});

test.each([
  ['a base of another architecture', () => ['--base-image', `${registry}/base:amd64`], 'not linux/arm64'],
  ['a missing base', () => ['--base-image', `${registry}/base:absent`], 'MANIFEST_UNKNOWN'],
  ['a registry that is no host', () => ['--registry', 'platform'], 'Give a host'],
  ['a tag that is no version', () => ['--tag', 'latest'], 'Give a version'],
  ['an index without amd64', () => ['--architectures', 'arm64,s390x'], 'includes amd64'],
])('%s is refused in one line', async (_, flags, cause) => {
  await expect(build(...flags())).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(new RegExp(`^(Building on .*\n)?error: .*${cause}.*\n$`)),
  });
});
