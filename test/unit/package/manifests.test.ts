import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import project from '../../../package.json';
import { installedName, PACKAGES, packageYaml, PLACEHOLDER, repositoryOf } from '../../../scripts/package/catalog';
import { PROVIDER_ACCOUNT, targetRules } from '../../../src/provider/clusters/access';
import { parseManifests, readManifests } from '../../../src/sandbox/clusters/manifests';

const examples = readManifests('examples/install');
const ofKind = (kind, objects = examples) => objects.filter((object) => object.kind === kind);

test('package/ holds only the meta file and the CRDs, since the Crossplane CLI reads all of it', () => {
  expect(readdirSync('package')).toEqual(['crds', 'crossplane.yaml']);
});

test.each([
  ['registry.example.com:5000', 'crossplane-contrib-function-tfagents'],
  ['registry.example.com/my_team/v1.x', 'myteam-v1-x-crossplane-contrib-function-tfagents'],
  [`registry.example.com/${'a'.repeat(34)}`, `${'a'.repeat(34)}-crossplane-contrib-function`],
])('in %s the Composition calls the function by the name that Crossplane gives it', (registry, name) => {
  const objects = parseManifests(packageYaml(PACKAGES[2], { registry, tag: 'v1.0.0' }));
  expect(ofKind('Composition', objects)[0].spec.pipeline[0].functionRef).toEqual({ name });
});

test('the examples install this version of the packages', () => {
  const named = [...ofKind('Provider'), ...ofKind('Configuration')].map(({ spec }) => spec.package);
  const built = PACKAGES.filter(({ command }) => command !== 'function');
  expect(new Set(named)).toEqual(
    new Set(built.map((item) => `${repositoryOf(item, PLACEHOLDER)}:v${project.version}`)),
  );
});

test.each(['injected-identity', 'high-availability'])(
  "%s.yaml fixes the ServiceAccount's name, for the provider that a Configuration would install",
  (name) => {
    const [config, provider] = readManifests(`examples/install/${name}.yaml`);
    expect(config.spec.serviceAccountTemplate.metadata.name).toBe(PROVIDER_ACCOUNT);
    expect(provider.spec.runtimeConfigRef.name).toBe(config.metadata.name);
    expect(provider.metadata.name).toBe(installedName(PACKAGES[0], PLACEHOLDER));
  },
);

test('injected-identity.yaml grants that account exactly the rules of a target cluster', () => {
  const [[role], [binding]] = [ofKind('Role'), ofKind('RoleBinding')];
  expect(role.rules).toEqual(targetRules);
  expect(binding).toMatchObject({
    metadata: { namespace: role.metadata.namespace },
    roleRef: { kind: 'Role', name: role.metadata.name },
    subjects: [{ kind: 'ServiceAccount', name: PROVIDER_ACCOUNT, namespace: 'crossplane-system' }],
  });
});
