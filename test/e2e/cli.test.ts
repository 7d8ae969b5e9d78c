import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { providerConfigSpec } from '../../apis/provider-config';
import { toYaml } from '../../src/cli/yaml';
import { PROVIDER_ACCOUNT } from '../../src/provider/clusters/access';
import { inlineKubeConfig } from '../../src/provider/clusters/kubeconfig';
import { KubeClient, pathOf } from '../../src/provider/kube/client';
import { deployments, secrets, secretText } from '../../src/provider/kube/objects';
import { Clusters } from '../../src/sandbox/clusters/clusters';
import { namespaces, roleBindings, roles } from '../../src/sandbox/clusters/kinds';
import { Discovery, installCrds, parseManifests, readManifests } from '../../src/sandbox/clusters/manifests';
import { eventually } from '../../src/sandbox/clusters/wait';
import { crdsFor } from '../../src/sandbox/crossplane/stand-in/crds';
import { Simulator } from '../../src/sandbox/hcp/simulator';
import { demand, fleetObject } from '../unit/cli/fleets';

const NAMESPACED = 'fleet.tfagents.m.crossplane.io/v1alpha1';
const POD_SECURITY = 'pod-security.kubernetes.io/enforce';
let clusters;
let cluster;

beforeAll(async () => {
  clusters = await Clusters.start();
  cluster = await clusters.add('hub');
  const definitions = ['cluster', 'namespaced'].flatMap((scope) => readManifests(`apis/${scope}/definition.yaml`));
  const fleetCrds = definitions.flatMap((xrd) => crdsFor({ ...xrd, spec: { scope: 'LegacyCluster', ...xrd.spec } }));
  await installCrds(cluster.client, [...readManifests('package/crds'), ...fleetCrds]);
  await cluster.startControllers();
  for (const name of ['platform', 'research']) await cluster.createNamespace(name);
});
afterAll(() => clusters?.stop());

/** Runs the built executable with none of this machine's settings. */
function tfagents(args, { env = {}, input = '' } = {}) {
  return new Promise((resolve) => {
    const options = { env: { HOME: clusters.workspace.folder, KUBECONFIG: cluster.kubeconfigFile, ...env } };
    execFile(process.execPath, [inject('executable'), ...args], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ).stdin.end(input);
  });
}

async function putFleet(fields, apiVersion = fleetObject().apiVersion) {
  const type = { apiVersion, kind: 'AgentFleet', plural: 'agentfleets' };
  const { status, ...object } = fleetObject(fields);
  await cluster.client.apply(type, object, 'test');
  await cluster.client.patch(type, object.metadata, { status }, 'status');
}

describe('cluster-access', () => {
  test("gives an inline kubeconfig that works in one namespace only, from a plugin's credentials, repeatably", async () => {
    const own = parse(cluster.kubeconfig());
    const credential = JSON.stringify({ status: own.users[0].user });
    own.users[0].user = { exec: { command: process.execPath, args: ['-p', JSON.stringify(credential)] } };
    const args = ['cluster-access', 'east', '--kubeconfig', clusters.workspace.write('cloud', toYaml(own))];
    const first = await tfagents(args);
    expect(first.code).toBe(0);
    expect(await tfagents(args)).toEqual(first);

    const [secret] = parseManifests(first.stdout);
    const [entry] = providerConfigSpec.shape.clusters.parse(parse(first.stderr.split('\n\n')[1]).clusters);
    const { key, ...ref } = entry.credentials.secretRef;
    expect(secret.metadata).toEqual(ref);
    const provider = new KubeClient(inlineKubeConfig(secretText(secret, key)));
    onTestFinished(() => provider.close());
    await eventually(() => provider.list(deployments, { namespace: entry.namespace }));
    await expect(provider.list(secrets, { namespace: 'platform' })).rejects.toMatchObject({ status: 403 });
    expect((await cluster.client.get(namespaces, { name: 'tfc-agents' })).metadata.labels[POD_SECURITY]).toBe(
      'baseline',
    );
  });

  test.each([
    ['restricted', false],
    [undefined, true],
  ])("leaves an existing namespace's level %s alone", async (level, warns) => {
    const name = `level-${level}`;
    await cluster.client.create(namespaces, { metadata: { name, labels: { [POD_SECURITY]: level } } });
    const { code, stderr } = await tfagents(['cluster-access', 'east', '-n', name]);
    expect([code, stderr.includes('privileged Pods')]).toEqual([0, warns]);
    expect((await cluster.client.get(namespaces, { name })).metadata.labels[POD_SECURITY]).toBe(level);
  });

  test('--dry-run prints the manifests and needs no cluster', async () => {
    const { stdout } = await tfagents(['cluster-access', 'east', '-n', 'dry', '--dry-run'], {
      env: { KUBECONFIG: '' },
    });
    expect(parseManifests(stdout).map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([
      'Namespace dry',
      ...['ServiceAccount', 'Role', 'RoleBinding', 'Secret'].map((kind) => `${kind} ${PROVIDER_ACCOUNT}`),
    ]);
  });
});

test.each([[[]], [['--namespaced']]])('the API server accepts every field that migrate %j prints', async (flags) => {
  const input = readFileSync('test/unit/cli/operator.yaml');
  const { stdout } = await tfagents(['migrate', '--address', 'https://tfe.example.com', ...flags], { input });
  const objects = parseManifests(stdout);
  expect(objects).toHaveLength(6);
  for (const body of objects) {
    const path = pathOf(await new Discovery(cluster.client).typeOf(body), { namespace: body.metadata.namespace });
    expect(await cluster.client.request('POST', `${path}?dryRun=All&fieldValidation=Strict`, { body })).toMatchObject(
      body,
    );
  }
});

describe('status', () => {
  beforeAll(async () => {
    await putFleet({ name: 'claim' });
    await putFleet({ name: 'composite' }, NAMESPACED);
    await putFleet({ name: 'lab', namespace: 'research' });
  });
  const listed = async (...args) =>
    JSON.parse((await tfagents(['status', '-o', 'json', ...args])).stdout).fleets.map(({ name }) => name);

  test("lists claims and namespaced fleets, by namespace, by name, or in the context's namespace", async () => {
    expect(await listed('-A')).toEqual(['claim', 'composite', 'lab']);
    expect(await listed('-n', 'platform')).toEqual(['claim', 'composite']);
    expect(await listed('composite', '-A')).toEqual(['composite']);
    const own = parse(cluster.kubeconfig());
    own.contexts.push({ name: 'lab', context: { ...own.contexts[0].context, namespace: 'research' } });
    expect(await listed('--kubeconfig', clusters.workspace.write('two', toYaml(own)), '--context', 'lab')).toEqual([
      'lab',
    ]);
    expect((await tfagents(['status', '-A'])).stdout).toMatch(/^research\/lab +apool-1 +Ready +1 +2 +0 +3 +-$/m);
  });

  test('shows a tenant the kind that it may list, and says that there is another', async () => {
    const metadata = { namespace: 'platform', name: 'tenant' };
    const rules = [{ apiGroups: ['fleet.tfagents.crossplane.io'], resources: ['agentfleets'], verbs: ['list'] }];
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'tenant' };
    await cluster.client.create(roles, { metadata, rules });
    await cluster.client.create(roleBindings, {
      metadata,
      roleRef,
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    });
    const token = await cluster.serviceAccountToken(metadata);
    const env = { KUBECONFIG: clusters.workspace.write('tenant', cluster.kubeconfig({ token })) };
    await eventually(async () =>
      expect(await tfagents(['status', '-n', 'platform'], { env })).toEqual({
        code: 0,
        stdout: expect.stringMatching(/^claim +apool-1/m),
        stderr: `warning: you may not list the fleets of ${NAMESPACED}\n`,
      }),
    );
    expect(await tfagents(['status', '-A'], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('forbidden'),
    });
  });

  test('--watch prints a line for each change', async () => {
    const args = [inject('executable'), 'status', '-n', 'research', '--watch', '-o', 'json'];
    const watch = clusters.workspace.spawn({
      name: 'watch',
      file: process.execPath,
      args,
      env: { KUBECONFIG: cluster.kubeconfigFile },
    });
    onTestFinished(() => watch.end());
    const waiting = () =>
      watch
        .log()
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).fleets[0].demand.waiting);
    await eventually(() => expect(waiting()).toEqual([1]));
    await putFleet({ name: 'lab', namespace: 'research', demand: demand({ waiting: 7 }) });
    await eventually(() => expect(waiting()).toEqual([1, 7]));
  });

  test("--run names the cap, and sends only the person's token", async () => {
    const hcp = await Simulator.start();
    onTestFinished(() => hcp.close());
    await putFleet({
      name: 'claim',
      agentPoolId: hcp.addPool('prod').id,
      demand: demand({ limitedBy: 'maxReplicas' }),
    });
    const run = hcp.queueRun({ pool: 'prod', workspace: 'network' });
    await eventually(() => run.status === 'plan_queued');
    const env = { TFE_ADDRESS: `${hcp.address}/`, TFE_TOKEN: hcp.addApiToken({ name: 'person' }).secret };
    expect((await tfagents(['status', '-A', '--run', run.id], { env })).stdout.split('\n')).toEqual([
      `${run.id} in workspace "network" is plan_queued.`,
      'Capped: fleet "platform/claim" is at its most: raise autoscaling.maxReplicas',
      '',
    ]);
    expect(hcp.requests()).toMatchObject([{ method: 'GET', apiToken: 'person' }]);
  });
});

test.each([
  [['status', '--colour'], "unknown option '--colour'"],
  [['status', '-o', 'xml'], 'Allowed choices are table, json'],
  [['status', '--context', 'nope'], 'has no context "nope"'],
  [['status', 'nope'], 'there is no fleet named "nope" in namespace "default"'],
  [['status', '--run', 'ws-1', '--address', 'https://tfe.invalid'], "--run: must be a run's ID"],
  [['status', '--run', 'run-1', '--address', 'http://tfe.invalid'], '--address: must be an https:// address'],
  [['migrate', 'nope.yaml'], 'cannot read "nope.yaml"'],
  [['cluster-access', 'East'], "the cluster's name: must be lower-case"],
  [['cluster-access', 'east', '--kubeconfig', 'nope'], 'there is no kubeconfig at "nope"'],
])('tfagents %j fails with one line', async (args, cause) => {
  const { code, stdout, stderr } = await tfagents(args);
  expect([code, stdout, stderr.trim().split('\n')]).toEqual([1, '', [expect.stringContaining(cause)]]);
});
