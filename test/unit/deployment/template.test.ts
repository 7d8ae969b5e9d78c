import { describe, expect, test } from 'vitest';
import { tokenSecretName } from '../../../src/provider/deployment/names';
import { podTemplateOf, revisionOf } from '../../../src/provider/deployment/revision';
import { renderTemplate, survivesSignal } from '../../../src/provider/deployment/template';
import { LABEL } from '../../../src/provider/marks';

const PREFIX = 'prod-db2312e9-ac8d83';
const agent = (fields, ...sidecars) => ({ spec: { containers: [{ name: 'tfc-agent', ...fields }, ...sidecars] } });
const envOf = ({ spec }) =>
  Object.fromEntries(spec.containers[0].env.map(({ name, ...rest }) => [name, rest.value ?? rest.valueFrom]));

function render(podTemplate, { mode = 'Deployment', ...sources } = {}) {
  const given = { address: 'https://tfe.example', cluster: {}, identity: ['provider'], ...sources };
  return renderTemplate({ ...given, parameters: { mode, podTemplate } });
}

describe('a Pod template', () => {
  test('by default outlasts the longest apply and gets no Kubernetes credentials', () => {
    const { template } = render();
    expect(template.spec).toMatchObject({ terminationGracePeriodSeconds: 86_400, automountServiceAccountToken: false });
    expect(survivesSignal(template)).toBe(true);
  });

  test("takes the config's, the cluster's and the fleet's settings, the later winning", () => {
    const setting = (value, ...names) => agent({ env: names.map((name) => ({ name, value })) });
    const sources = {
      configTemplate: setting('config', 'A', 'B', 'C'),
      cluster: { podTemplate: setting('cluster', 'B', 'C') },
    };
    expect(envOf(render(setting('fleet', 'C'), sources).template)).toMatchObject({
      A: 'config',
      B: 'cluster',
      C: 'fleet',
    });
  });

  test('cannot set the reserved variables or our labels', () => {
    const { template, ignored } = render({
      metadata: { labels: { [LABEL.protected]: 'true', team: 'core' } },
      ...agent({ env: [{ name: 'TFC_ADDRESS', value: 'https://other.example' }] }),
    });
    expect([envOf(template).TFC_ADDRESS, ignored]).toEqual(['https://tfe.example', ['TFC_ADDRESS']]);
    expect(template.metadata.labels).toEqual({ team: 'core' });
  });

  test('has its own resources in place of ours, so that no request ends up above its limit', () => {
    const resources = { limits: { memory: '1Gi' } };
    expect(render(agent({ resources })).template.spec.containers[0].resources).toEqual(resources);
  });

  test('with a short grace period or an ordinary sidecar does not survive a signal, but with a native one does', () => {
    const withSidecar = agent({}, { name: 'proxy', image: 'proxy' });
    const templates = [
      render({ spec: { terminationGracePeriodSeconds: 30 } }),
      render(withSidecar),
      render(withSidecar, { mode: 'Job' }),
    ];
    expect(templates.map(({ template }) => survivesSignal(template))).toEqual([false, false, true]);
  });

  test.each([
    [
      'single execution in a Deployment',
      agent({ env: [{ name: 'TFC_AGENT_SINGLE', value: 'true' }] }),
      /set mode: Job/,
    ],
    ["a fleet's token", agent({ envFrom: [{ secretRef: { name: tokenSecretName(PREFIX, 'at-1') } }] }), /own Secrets/],
    ["the provider's ServiceAccount", { spec: { serviceAccountName: 'provider' } }, /own identity/],
  ])('is refused if it asks for %s', (_, template, message) => {
    expect(() => render(template)).toThrow(message);
  });
});

describe('a revision', () => {
  const base = { mode: 'Deployment', template: render().template, tokenId: 'at-1' };

  test('changes with its mode, template, token or CA bundle', () => {
    const changes = [
      {},
      { mode: 'Job' },
      { template: render(agent({ image: 'x' })).template },
      { tokenId: 'at-2' },
      { caBundle: 'pem' },
    ];
    expect(new Set(changes.map((change) => revisionOf({ ...base, ...change }).name)).size).toBe(changes.length);
  });

  test('keeps its name when it is stored and read, or its keys are in another order', () => {
    expect(revisionOf(JSON.parse(JSON.stringify(base))).name).toBe(revisionOf(base).name);
    const named = (labels) => revisionOf({ ...base, template: render({ metadata: { labels } }).template }).name;
    expect(named({ a: '1', b: '2' })).toBe(named({ b: '2', a: '1' }));
  });

  test("gives its Pods the token by reference to that token's own Secret", () => {
    expect(envOf(podTemplateOf(PREFIX, revisionOf(base))).TFC_AGENT_TOKEN).toEqual({
      secretKeyRef: { name: tokenSecretName(PREFIX, 'at-1'), key: 'token' },
    });
  });
});
