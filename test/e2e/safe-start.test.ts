import { expect } from 'vitest';
import { crds, installCrds, readManifests } from '../../src/sandbox/clusters/manifests';
import { eventually, useSandbox } from '../support/harness';

const test = useSandbox({ crossplane: false, provider: false });

test('the provider starts with no CRDs of managed resources, and serves each kind once it appears', async ({
  scenario,
}) => {
  const s = await scenario();
  const managed = readManifests('package/crds').filter(({ metadata }) => metadata.name.startsWith('agent'));
  for (const { metadata } of managed) await s.plane.client.delete(crds, metadata);
  await eventually(async () =>
    (await s.plane.client.list(crds)).items.every(({ metadata }) => !metadata.name.startsWith('agent')),
  );

  await s.plane.provider.start();
  await installCrds(s.plane.client, managed);
  await (await eventually(() => s.managed('AgentPool', 'pool', { forProvider: {} }, { scope: 'namespaced' }))).ready();
  expect(s.plane.provider.log()).not.toMatch(/"level":"(warn|error)"/);
});
