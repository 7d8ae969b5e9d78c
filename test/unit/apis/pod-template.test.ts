import { expect, test } from 'vitest';
import { mergePodTemplates, podTemplate } from '../../../apis/pod-template';
import { explain } from '../../../apis/rules';

const withAgent = (container) => ({ spec: { containers: [{ name: 'tfc-agent', ...container }] } });

test('containers merge by name, and an added one follows those before it', () => {
  const later = { spec: { containers: [{ name: 'proxy' }, { name: 'tfc-agent', image: 'two' }] } };
  expect(mergePodTemplates(withAgent({ image: 'one', args: ['a'] }), undefined, later).spec.containers).toEqual([
    { name: 'tfc-agent', image: 'two', args: ['a'] },
    { name: 'proxy' },
  ]);
});

test('a variable is replaced whole and keeps its place, so that it has one source and later ones can refer to it', () => {
  const fromSecret = { name: 'A', valueFrom: { secretKeyRef: { name: 's', key: 'k' } } };
  const earlier = withAgent({
    env: [
      { name: 'A', value: '1' },
      { name: 'B', value: '$(A)' },
    ],
  });
  expect(mergePodTemplates(earlier, withAgent({ env: [fromSecret] }))).toEqual(
    withAgent({ env: [fromSecret, { name: 'B', value: '$(A)' }] }),
  );
});

test('one volume can be mounted twice', () => {
  const twice = withAgent({ volumeMounts: ['/a', '/b'].map((mountPath) => ({ name: 'v', mountPath })) });
  expect(mergePodTemplates(withAgent({ volumeMounts: [{ name: 'v', mountPath: '/old' }] }), twice)).toEqual(twice);
});

test('other lists are replaced, maps are merged, and null says nothing', () => {
  const earlier = { spec: { tolerations: [{ key: 'a' }], nodeSelector: { a: '1' }, priority: 1 } };
  const later = { spec: { tolerations: [{ key: 'b' }], nodeSelector: { b: '2' }, priority: null } };
  expect(mergePodTemplates(earlier, later).spec).toEqual({
    tolerations: [{ key: 'b' }],
    nodeSelector: { a: '1', b: '2' },
    priority: 1,
  });
});

test('a key named __proto__ stays data', () => {
  const merged = mergePodTemplates({ spec: {} }, JSON.parse('{"spec":{"__proto__":{"polluted":true}}}'));
  expect([Object.keys(merged.spec), merged.spec.polluted]).toEqual([['__proto__'], undefined]);
});

test.each([
  ['too large', { metadata: { annotations: { note: 'x'.repeat(70_000) } } }, 'is larger than 64 KiB'],
  [
    'too deep',
    { spec: Array.from({ length: 20_000 }).reduce((inner) => ({ inner }), {}) },
    'is nested deeper than 24 levels',
  ],
  ['with a nameless container', { spec: { containers: [{ image: 'x' }] } }, 'spec.containers[0].name'],
])('a template that is %s is refused', (_what, template, message) => {
  expect(explain(podTemplate.safeParse(template).error)).toContain(message);
});
