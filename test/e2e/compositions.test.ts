import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { startGoTemplating } from '../../bench/function';
import { valueAt } from '../../src/functions/fleet/json';
import { parseManifests, readManifests } from '../../src/sandbox/clusters/manifests';
import { agentTemplate, expectAgents, expectCondition, expectNothingLeft } from '../support/expectations';
import { eventually, namespacedFleets, useSandbox } from '../support/harness';

const FOLDER = 'examples/compositions';
const exampleOf = (name) => readManifests(join(FOLDER, name, 'example.yaml'))[0];

/** An example's XRD and Compositions. Its scenario is named after its namespace, and so is that scenario's config. */
function apisOf(name) {
  const config = `providerConfigRef: { name: ${exampleOf(name).metadata.namespace} }`;
  return readdirSync(join(FOLDER, name))
    .filter((file) => file !== 'example.yaml')
    .map((file) => readFileSync(join(FOLDER, name, file), 'utf8'))
    .flatMap((text) => parseManifests(text.replaceAll('providerConfigRef: { name: default }', config)));
}

const names = ['t-shirt-sizes', 'managed-resources', ...(namespacedFleets ? ['two-fleets', 'other-steps'] : [])];
const test = useSandbox({ manifests: names.flatMap(apisOf), provider: { flags: ['--poll=2s'] } });

async function scenarioFor(scenario, name) {
  const example = exampleOf(name);
  const s = await scenario({ name: example.metadata.namespace, clusters: ['eastus', 'westeurope'] });
  await s.namespacedConfig();
  return { s, example };
}

describe.concurrent('the example Compositions', () => {
  test("a size decides where agents run and how large they are, over the team's own template", async ({ scenario }) => {
    const { s, example } = await scenarioFor(scenario, 't-shirt-sizes');
    s.monitor.expectPools(2);
    const large = await s.apply(example);
    await large.ready();
    await expectAgents(s, { eastus: 2, westeurope: 2 });
    const [pod] = s.cluster('westeurope').pods();
    expect(pod.metadata.labels.team).toBe('payments');
    expect(pod.spec.containers[0].resources.limits.memory).toBe('8Gi');
    await eventually(async () => expect((await large.get()).status.agents.agentPoolId).toBe(s.hcp.pool('payments').id));

    const agents = { podTemplate: agentTemplate({ resources: { limits: { memory: '64Gi' } } }) };
    const spec = { compositionSelector: { matchLabels: { size: 'small' } }, agents };
    const small = await s.apply({ ...example, metadata: { name: 'ledger' }, spec });
    await small.ready();
    await expectAgents(s, { eastus: 3, westeurope: 2 });
    const limits = s
      .cluster('eastus')
      .pods()
      .map(({ spec }) => spec.containers[0].resources.limits.memory);
    expect(limits.sort()).toEqual(['2Gi', '8Gi', '8Gi']);

    await large.patch({ spec: { agents: { podTemplate: { sepc: {} } } } });
    await expectCondition(large, 'Degraded', 'True', /^spec\.agents\.podTemplate: .*"sepc"/);
    expect(s.agentCounts()).toEqual({ eastus: 3, westeurope: 2 });
  });

  test.runIf(namespacedFleets)('two fleets report apart, and are ready only together', async ({ scenario }) => {
    const { s, example } = await scenarioFor(scenario, 'two-fleets');
    s.monitor.expectPools(2);
    const namesake = await s.managed('AgentPool', 'namesake', { forProvider: { name: 'shop-staging' } });
    await namesake.ready();
    const project = await s.apply(example);
    await expectCondition(project, 'StagingDegraded', 'True', /shop-staging/);
    await (await project.child('production-pool')).reaches('Serving');
    await expectAgents(s, { eastus: 2, westeurope: 2 });
    await expectCondition(project, 'ProductionDegraded', 'False');
    expect(await project.condition('Ready')).toMatchObject({ status: 'False' });

    await namesake.delete();
    await project.ready();
    await expectAgents(s, { eastus: 3, westeurope: 2 });
    await expectCondition(project, 'StagingDegraded', 'False');
    expect((await project.get()).status).toMatchObject({
      staging: { agentPoolId: s.hcp.pool('shop-staging').id },
      production: { agentPoolId: s.hcp.pool('shop-production').id, demand: { desired: 4 } },
    });
  });

  test.runIf(namespacedFleets)(
    'one step describes the fleet, and another uses its ID',
    async ({ scenario, sandbox }) => {
      const { s, example } = await scenarioFor(scenario, 'other-steps');
      await registerOtherFunctions(sandbox);
      const zone = await s.apply(example);
      await zone.ready();
      await expectAgents(s, { eastus: 0, westeurope: 1 });
      expect(s.cluster('westeurope').pods()[0].metadata.labels['cost-center']).toBe('4711');
      const { pool, settings } = await zone.composed();
      expect(pool.spec.forProvider.autoscaling).toEqual({ maxReplicas: 5 });
      expect(settings.data).toEqual({ agentPoolId: s.hcp.pool('analytics').id });
    },
  );

  test('the managed resources run, scale and remove agents without our function', async ({ scenario, sandbox }) => {
    const { s, example } = await scenarioFor(scenario, 'managed-resources');
    await registerOtherFunctions(sandbox);
    const group = await s.apply(example);
    await group.ready();
    await expectAgents(s, { eastus: 2, westeurope: 0 });
    expect(s.hcp.pools().map(({ name }) => name)).toEqual(['network']);

    await group.patch({ spec: { replicas: 3 } });
    await expectAgents(s, { eastus: 3, westeurope: 0 });
    await group.delete();
    await expectNothingLeft(s);
    expect(s.hcp.pools()).toEqual([]);
  });
});

let registered;

/** The real function-go-templating runs when FUNCTION_GO_TEMPLATING_BIN names it. */
function registerOtherFunctions(sandbox) {
  const { crossplane } = sandbox.controlPlane();
  return (registered ??= (async () => {
    const real = await startGoTemplating(sandbox.workspace, crossplane.tlsFolder);
    await crossplane.registerFunction('crossplane-contrib-function-go-templating', real?.address ?? goTemplating);
    await crossplane.registerFunction('crossplane-contrib-function-auto-ready', autoReady);
  })());
}

/** Stands in for function-auto-ready. */
function autoReady({ observed, desired, context }) {
  for (const [key, entry] of Object.entries(desired.resources)) {
    const conditions = observed.resources?.[key]?.resource.status?.conditions ?? [];
    if (conditions.some(({ type, status }) => type === 'Ready' && status === 'True')) entry.ready ??= 'True';
  }
  return { desired, context };
}

/** Stands in for function-go-templating, as far as the examples use it. */
function goTemplating(request) {
  const { desired: { composite, resources = {} } = {}, context = {} } = request;
  for (const document of parseManifests(render(request.input.inline.template, request))) {
    if (document.kind === 'Context') Object.assign(context, document.data);
    else {
      const { annotations, ...metadata } = document.metadata;
      const setting = (name) => annotations[`gotemplating.fn.crossplane.io/${name}`];
      resources[setting('composition-resource-name')] = {
        resource: { ...document, metadata },
        ready: setting('ready'),
      };
    }
  }
  return { desired: { composite, resources }, context };
}

/** Knows fields, variables, `default ""` and `toJson`. */
function render(template, data) {
  const variables = { '': data };
  const filters = { toJson: (value) => JSON.stringify(value), 'default ""': (value) => value ?? '' };
  return template.replace(/{{ (?:(\$\w+) := )?(.+?) }}/g, (_, assigned, pipeline) => {
    const [field, ...steps] = pipeline.split(' | ');
    const value = steps.reduce((input, step) => filters[step](input), valueAt(variables, field.split('.')));
    if (assigned) variables[assigned] = value;
    return assigned ? '' : value;
  });
}
