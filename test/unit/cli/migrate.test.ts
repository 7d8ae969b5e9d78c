import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fleetSpec } from '../../../apis/agent-fleet';
import { agentPoolApi } from '../../../apis/agent-pool';
import { agentTokenApi } from '../../../apis/agent-token';
import { providerConfigSpec } from '../../../apis/provider-config';
import { objectsIn } from '../../../src/cli/migrate/documents';
import { migrationOf } from '../../../src/cli/migrate/migration';
import { toYaml } from '../../../src/cli/yaml';
import { messageOf } from '../../../src/observability/errors';
import { parseManifests } from '../../../src/sandbox/clusters/manifests';

const address = 'https://tfe.example.com';
const sample = readFileSync('test/unit/cli/operator.yaml', 'utf8');
const sampleObjects = objectsIn(Buffer.from(sample));

function migrate(text, options = {}) {
  const migration = migrationOf(objectsIn(Buffer.from(text)), { cluster: 'main', address, ...options });
  const objects = parseManifests(migration.yaml);
  const all = (kind) => objects.filter((object) => object.kind === kind);
  return { ...migration, objects, all, fleet: all('AgentFleet')[0]?.spec, noted: migration.notes.join('\n') };
}

function pool(spec = {}, metadata = {}) {
  return toYaml({
    apiVersion: 'app.terraform.io/v1alpha2',
    kind: 'AgentPool',
    metadata: { name: 'dev', namespace: 'team', ...metadata },
    spec: {
      name: 'dev',
      organization: 'acme',
      token: { secretKeyRef: { name: 'hcp', key: 'token' } },
      agentTokens: [{ name: 'token' }],
      agentDeployment: {},
      ...spec,
    },
  });
}

const withAgent = (container) =>
  pool({ agentDeployment: { spec: { containers: [{ name: 'tfc-agent', ...container }] } } });

describe('an AgentPool', () => {
  test('becomes a fleet that adopts the pool and scales as before', () => {
    const { podTemplate, ...rest } = migrate(sample).fleet;
    expect(rest).toEqual({
      providerConfigRef: { name: 'acme-platform' },
      pool: { name: 'Prod_Pool', management: 'Adopt' },
      autoscaling: { minReplicas: 0, maxReplicas: 20, spareReplicas: 0, scaleDownDelay: '60s' },
      clusters: [{ name: 'main', minReplicas: 1 }],
      tokens: [{ name: 'build-vms', writeConnectionSecretToRef: { name: 'prod-build-vms-agent-token' } }],
    });
  });

  test('keeps its Pod template, with the agent renamed and without what would cut a run short', () => {
    expect(migrate(sample).fleet.podTemplate).toEqual({
      metadata: { labels: { team: 'platform' }, annotations: { reviewed: '2026-01-05', owner: 'Zoë' } },
      spec: {
        serviceAccountName: 'terraform',
        containers: [
          { name: 'proxy', image: 'registry.example.com/proxy:2' },
          {
            name: 'tfc-agent',
            image: 'hashicorp/tfc-agent:1.25',
            env: [
              { name: 'TELEMETRY', value: 'off' },
              {
                name: 'MEMORY',
                valueFrom: { resourceFieldRef: { containerName: 'tfc-agent', resource: 'limits.memory' } },
              },
            ],
          },
        ],
      },
    });
  });

  test.each([
    ['one agent by default', {}, { replicas: 1 }],
    ['its fixed number', { agentDeployment: { replicas: 4 } }, { replicas: 4 }],
    [
      'no agents, and every token for others, with no deployment',
      { agentDeployment: null },
      { replicas: 0, tokens: [{ name: 'token' }] },
    ],
    [
      'its default cooldown',
      { autoscaling: { minReplicas: 2, maxReplicas: 3 } },
      { autoscaling: { scaleDownDelay: '300s' } },
    ],
    [
      'no floor above a maximum of zero',
      { autoscaling: { minReplicas: 0, maxReplicas: 0 } },
      { autoscaling: { maxReplicas: 0 } },
    ],
  ])('gets %s', (_, spec, expected) => {
    const { fleet } = migrate(pool(spec));
    expect(fleet).toMatchObject(expected);
    expect(fleet.clusters).toEqual([{ name: 'main' }]);
  });

  test('of single-execution agents gets Job mode', () => {
    const { fleet } = migrate(withAgent({ env: [{ name: 'TFC_AGENT_SINGLE', value: 'true' }] }));
    expect(fleet.mode).toBe('Job');
    expect(fleet.podTemplate.spec.containers).toEqual([{ name: 'tfc-agent' }]);
  });

  test('does not pass on the label by which the hand-over deletes the old Pods', () => {
    const labels = { 'agentpool.app.terraform.io/pool-name': 'dev' };
    expect(migrate(pool({ agentDeployment: { labels } })).fleet).not.toHaveProperty('podTemplate');
  });

  test('keeps tokens apart whose names differ only in ways that ours cannot', () => {
    const agentTokens = ['first', 'vm_é', 'VM-E', '代理'].map((name) => ({ name }));
    const { tokens } = migrate(pool({ agentTokens })).fleet;
    expect(tokens.map(({ name }) => name)).toEqual(['vm-e', 'vm-e-2', 'unnamed']);
    expect(new Set(tokens.map((token) => token.writeConnectionSecretToRef.name)).size).toBe(3);
  });
});

test("each namespace's API token gets one config, which only that namespace may use", () => {
  expect(
    migrate(sample)
      .all('ProviderConfig')
      .map(({ spec }) => spec),
  ).toMatchObject([
    {
      address,
      organization: 'acme',
      credentials: { secretRef: { namespace: 'platform', name: 'hcp', key: 'token' } },
      allowedNamespaces: ['platform'],
      clusters: [{ name: 'main', namespace: 'platform' }],
    },
    { credentials: { secretRef: { namespace: 'research' } }, allowedNamespaces: ['research'] },
  ]);
});

test('an AgentToken becomes one of ours for each token, and a pool that it names is only observed', () => {
  const { all } = migrate(sample);
  const [observed] = all('AgentPool');
  expect(observed.spec).toMatchObject({ managementPolicies: ['Observe'], forProvider: { name: 'edge' } });
  const [retained, destroyed] = all('AgentToken').map(({ spec }) => spec);
  expect(retained).toMatchObject({
    deletionPolicy: 'Orphan',
    forProvider: { agentPoolIdRef: { name: observed.metadata.name } },
  });
  expect(destroyed).toEqual({
    providerConfigRef: { name: 'acme-research' },
    forProvider: { agentPoolId: 'apool-lab', description: 'bench' },
    writeConnectionSecretToRef: { name: 'lab-bench-agent-token', namespace: 'research' },
  });
});

test.each(['cluster', 'namespaced'])('what is printed for the %s scope passes our schemas', (scope) => {
  const { objects } = migrate(sample, { namespaced: scope === 'namespaced' });
  const schemas = { AgentFleet: fleetSpec, AgentPool: agentPoolApi.spec[scope], AgentToken: agentTokenApi.spec[scope] };
  expect(objects).toHaveLength(6);
  for (const { apiVersion, kind, spec } of objects) {
    expect(apiVersion.includes('.m.')).toBe(scope === 'namespaced');
    expect((schemas[kind] ?? providerConfigSpec).safeParse(spec).error).toBeUndefined();
  }
});

test.each([
  ['targetWorkspaces is left out', sample],
  ['scaleUpSeconds is left out', sample],
  ['agentDeployment.replicas is left out', sample],
  ['deletionPolicy: destroy is left out', sample],
  ['managementPolicy: owner is left out', sample],
  ['terminationGracePeriodSeconds: 900 is left out', sample],
  ['TFC_AGENT_NAME is left out', sample],
  ['the unknown field "spec.agentDeployment.strategy" is left out', pool({ agentDeployment: { strategy: 'x' } })],
  ['labels and annotations are left out: tier', pool({}, { labels: { tier: 'a' } })],
  ['"default" is assumed', pool({}, { namespace: undefined })],
  ['still names Secret "dev-agent-pool"', withAgent({ envFrom: [{ secretRef: { name: 'dev-agent-pool' } }] })],
  [
    'RunsCollector "runs": skipped',
    `${pool()}---\n{apiVersion: app.terraform.io/v1alpha2, kind: RunsCollector, metadata: {name: runs}}`,
  ],
])('a note says: %s', (note, text) => {
  expect(migrate(text).noted).toContain(note);
});

test('a pool that is carried over whole has no notes', () => {
  expect(migrate(pool({}, { namespace: undefined }), { namespace: 'team' })).toEqual({
    ...migrate(pool()),
    all: expect.any(Function),
    notes: [],
  });
});

test.each([
  ['CRLF and a byte order mark', `\uFEFF${sample.replaceAll('\n', '\r\n')}`],
  ['comments and empty documents', `---\n# one\n---\n${sample}\n---\n\n`],
  ['another order', toYaml(...sampleObjects.toReversed())],
  ['the same objects twice', `${sample}---\n${sample}`],
  ['a list from kubectl', toYaml({ apiVersion: 'v1', kind: 'List', items: sampleObjects, metadata: {} })],
  ['JSON indented with tabs', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: sampleObjects }, null, '\t')],
  ['a JSON array', JSON.stringify(sampleObjects)],
])('%s give the same result', (_, text) => {
  const [{ yaml, notes, steps }, expected] = [migrate(text), migrate(sample)];
  expect({ yaml, notes, steps }).toEqual({ yaml: expected.yaml, notes: expected.notes, steps: expected.steps });
});

test.each([
  ['', /^the input holds no AgentPool or AgentToken/],
  ['kind: Secret\ndata: hunter2: x', /^line 2 is not valid YAML or JSON \([a-z ]+\)$/],
  ['hunter2', /^the document at line 1 lacks an apiVersion or a kind$/],
  [Buffer.from(`\uFEFF${sample}`, 'utf16le'), /^it is not UTF-8 text$/],
  [pool().replace('AgentPool', 'agentpool'), /^agentpool "team\/dev" of .* is no AgentPool/],
  [pool({ organization: undefined }), /^AgentPool "team\/dev": spec.organization: is required$/],
  [pool({}, { name: 'a; b' }), /metadata.name: must be the name of a Kubernetes object$/],
  [pool({ autoscaling: { minReplicas: 3, maxReplicas: 2 } }), /minReplicas cannot exceed maxReplicas/],
  [`${pool()}---\n${pool({ name: 'other' })}`, /appears twice, with different specs$/],
  [withAgent({ env: [{ name: 'TFC_ADDRESS', value: 'https://other.example.com' }] }), /with --address$/],
])('bad input %# is refused in a line that names the cause', (text, expected) => {
  let message = '';
  try {
    migrate(text);
  } catch (error) {
    message = messageOf(error);
  }
  expect(message).toMatch(expected);
});

describe('the hand-over', () => {
  const { steps } = migrate(`${sample}---\n${pool()}`, { address: `${address}/api/v2/` });
  const lines = steps.split('\n').filter((line) => line && !line.startsWith('#'));

  test('finishes each step for every pool before the next begins', () => {
    const order = [
      'cluster-access',
      '"deletionPolicy":"retain"',
      'paused=true',
      'apply -f migrated.yaml',
      '--for=condition=Ready',
      '--cascade=orphan',
      'delete agentpools',
      '-X DELETE',
      '{"clusters":[{"name":"main"}]}',
    ];
    const stages = lines.map((line) => order.findIndex((mark) => line.includes(mark))).filter((stage) => stage >= 0);
    expect(stages).toEqual(stages.toSorted());
    expect(new Set(stages).size).toBe(order.length);
  });

  test('uses the real names', () => {
    const old = 'agentpools.app.terraform.io/prod -n platform';
    expect(lines).toEqual(
      expect.arrayContaining([
        'kubectl delete deployment agents-of-prod -n platform --cascade=orphan',
        'kubectl delete pods -l agentpool.app.terraform.io/pool-name=dev -n team --grace-period=86400',
        `kubectl delete ${old} --wait=false && kubectl annotate ${old} app.terraform.io/paused-`,
        expect.stringMatching(/^kubectl patch agenttokens.app.terraform.io\/edge .*"managementPolicy":"merge"/),
      ]),
    );
  });

  test('is valid shell, and revokes the tokens that status names', () => {
    const script = `set -e; kubectl() { :; }; tfagents() { :; }; curl() { shift 7; echo "$@"; }\n${steps}`;
    const urls = execFileSync('/bin/sh', ['-c', script], { env: { ID: 'at-noted' }, encoding: 'utf8' });
    expect(new Set(urls.trim().split('\n'))).toEqual(
      new Set(['at-first', 'at-second', 'at-noted'].map((id) => `${address}/api/v2/authentication-tokens/${id}`)),
    );
  });
});
