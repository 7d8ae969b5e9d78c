import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { pathOf } from '../../src/provider/kube/client';
import { parseManifests, readManifests } from '../../src/sandbox/clusters/manifests';
import { expectAgents } from '../support/expectations';
import { eventually, namespacedFleets, useSandbox } from '../support/harness';
import { alerts, dashboardQueries, kedaQuery } from '../support/monitoring';

const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true }).flatMap((name) => (name.endsWith(ending) ? `${folder}/${name}` : []));
const read = (path) => readFileSync(path, 'utf8');

const examples = filesIn('examples', '.yaml').filter((path) => !/alerts|examples\/compositions/.test(path));
const blocks = ['README.md', ...filesIn('docs', '.md')].flatMap((path) =>
  [...read(path).matchAll(/^ *```yaml\n(.*?)^ *```/gms)].map(([, text], index) => [
    `YAML block ${index + 1} of ${path}`,
    text,
  ]),
);
/** Other projects' kinds, whose CRDs the sandbox lacks. These are only parsed. */
const FOREIGN = /^(keda\.sh|pkg\.crossplane\.io|app\.terraform\.io|fn\.tfagents\.crossplane\.io)\//;

const test = useSandbox();

// A dry run passes every check of the API server, and gives the provider no config with the live service's address.
describe('the API server accepts', () => {
  test.for([...examples.map((path) => [path, read(path)]), ...blocks])('%s', async ([, text], { sandbox }) => {
    const { client, cluster, discovery } = sandbox.controlPlane();
    const manifests = parseManifests(text);
    expect(manifests.map(({ kind }) => kind)).not.toContain(undefined);
    for (const manifest of manifests.filter(({ apiVersion }) => !FOREIGN.test(apiVersion))) {
      if (!namespacedFleets && /^fleet\.tfagents\.m\.|crossplane\.io\/v2$/.test(manifest.apiVersion)) continue;
      const type = await discovery.typeOf(manifest);
      const namespace = type.namespaced ? (manifest.metadata.namespace ?? 'default') : undefined;
      if (namespace) await cluster.createNamespace(namespace);
      const path = `${pathOf(type, { ...manifest.metadata, namespace })}?dryRun=All&fieldValidation=Strict&fieldManager=test&force=true`;
      await client.request('PATCH', path, { body: manifest, contentType: 'application/apply-patch+yaml' });
    }
  });
});

test('the first examples run agents as they are, and the metrics that the others query exist', async ({ scenario }) => {
  const s = await scenario({ name: 'default', clusters: ['eastus', 'westeurope', 'onprem'] });
  await s.namespacedConfig();
  s.monitor.expectPools(3);
  const files = ['fleet', 'managed-resources', ...(namespacedFleets ? ['namespaced-fleet'] : [])];
  for (const manifest of files.flatMap((name) => readManifests(`examples/${name}.yaml`))) await s.apply(manifest);
  const staging = namespacedFleets ? 1 : 0;
  await expectAgents(s, { eastus: 3 + staging, westeurope: 1 + staging, onprem: 1 });

  s.hcp.queueRuns(40, { pool: 'prod', hold: 'plan' });
  const queries = [...alerts.map(({ expr }) => expr), ...dashboardQueries, kedaQuery];
  const named = [...queries, read('docs/monitoring.md')].flatMap((text) =>
    text.match(/\b(tfagents|crossplane_managed)_\w+/g),
  );
  await eventually(async () => {
    const text = (await Promise.all(s.plane.programs.map((program) => program.metrics()))).join('\n');
    expect(named.filter((name) => !new RegExp(`^(# TYPE )?${name}[{ ]`, 'm').test(text))).toEqual([]);
    expect(text).toMatch(/^tfagents_pool_desired_agents\{fleet="default\/prod",pool="prod".* 30$/m);
    expect(text).toMatch(/^tfagents_pool_limited\{.*field="maxReplicas"\} 1$/m);
    expect(text).toMatch(/^tfagents_cluster_agents\{.*pool="prod".*cluster="eastus",state="busy"\} 15$/m);
  });
});
