import type { Manifest } from '../../clusters/kinds';
import { CROSSPLANE_GROUP, type Definition, type DefinitionVersion, type Names, type Schema } from '../api';
import type { Json } from '../protocol';

const MAX_NAME_LENGTH = 63;
/** All that Crossplane takes from an XRD's `spec` and `status`, besides their properties. */
const KEPT_KEYWORDS = ['description', 'required', 'oneOf', 'x-kubernetes-validations'];

const TEXT = { type: 'string' };
const OPEN = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

const SELECTION = {
  compositionRef: OPEN,
  compositionSelector: OPEN,
  compositionRevisionRef: OPEN,
  compositionRevisionSelector: OPEN,
  compositionUpdatePolicy: { ...TEXT, enum: ['Automatic', 'Manual'] },
};
const RESOURCE_REFS = { type: 'array', items: OPEN, 'x-kubernetes-list-type': 'atomic' };
const CONDITIONS = {
  type: 'array',
  items: { ...OPEN, required: ['type'], properties: { type: TEXT } },
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['type'],
};
const LEGACY_STATUS = {
  conditions: CONDITIONS,
  connectionDetails: OPEN,
  claimConditionTypes: { type: 'array', items: TEXT, 'x-kubernetes-list-type': 'set' },
};
const COLUMNS = ['Synced', 'Ready'].map((type) => ({
  name: type.toUpperCase(),
  type: 'string',
  jsonPath: `.status.conditions[?(@.type=='${type}')].status`,
}));

interface Reserved {
  spec: Record<string, Schema>;
  status: Record<string, Schema>;
}

/** The two kinds that the stand-in itself serves. Only the default of an XRD's `scope` is spelled out. */
export const ownCrds: Manifest[] = [
  crd(CROSSPLANE_GROUP, 'Cluster', { kind: 'Composition', plural: 'compositions' }, [
    { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: OPEN } },
  ]),
  crd(
    CROSSPLANE_GROUP,
    'Cluster',
    { kind: 'CompositeResourceDefinition', plural: 'compositeresourcedefinitions' },
    Object.entries({ v1: 'LegacyCluster', v2: 'Namespaced' }).map(([name, scope]) => ({
      name,
      served: true,
      storage: name === 'v1',
      subresources: { status: {} },
      schema: {
        openAPIV3Schema: {
          ...OPEN,
          properties: { spec: { ...OPEN, properties: { scope: { ...TEXT, default: scope } } } },
        },
      },
    })),
  ),
];

export function isLegacy({ spec }: Definition): boolean {
  return spec.scope === 'LegacyCluster';
}

/** The CRD of an XRD's composite, and that of its claim if it has one. */
export function crdsFor(definition: Definition): Manifest[] {
  const { group, scope, names, claimNames, versions, defaultCompositeDeletePolicy = 'Background' } = definition.spec;
  const derive = (own: Names, category: string, namespaced: boolean, reserved: Reserved): Manifest =>
    crd(
      group,
      namespaced ? 'Namespaced' : 'Cluster',
      { ...own, categories: [...(own.categories ?? []), category] },
      versions.map((version) => crdVersion(version, reserved)),
    );

  if (!isLegacy(definition)) {
    const crossplane = { type: 'object', properties: { ...SELECTION, resourceRefs: RESOURCE_REFS } };
    return [
      derive(names, 'composite', scope === 'Namespaced', { spec: { crossplane }, status: { conditions: CONDITIONS } }),
    ];
  }
  const shared = { ...SELECTION, writeConnectionSecretToRef: OPEN };
  const compositeDeletePolicy = { ...TEXT, enum: ['Background', 'Foreground'], default: defaultCompositeDeletePolicy };
  const composite = { spec: { ...shared, claimRef: OPEN, resourceRefs: RESOURCE_REFS }, status: LEGACY_STATUS };
  const claim = { spec: { ...shared, resourceRef: OPEN, compositeDeletePolicy }, status: LEGACY_STATUS };
  return [
    derive(names, 'composite', false, composite),
    ...(claimNames ? [derive(claimNames, 'claim', true, claim)] : []),
  ];
}

function crd(group: string, scope: string, names: Names, versions: Json[]): Manifest {
  return { metadata: { name: `${names.plural}.${group}` }, spec: { group, scope, names, versions } };
}

function crdVersion(version: DefinitionVersion, reserved: Reserved): Json {
  const root = version.schema?.openAPIV3Schema ?? {};
  const { metadata, spec, status } = root.properties ?? {};
  const maxLength = Math.min(Number(metadata?.properties?.name?.maxLength ?? Infinity), MAX_NAME_LENGTH);
  return {
    name: version.name,
    served: version.served,
    storage: version.referenceable,
    subresources: { status: {} },
    additionalPrinterColumns: [...(version.additionalPrinterColumns ?? []), ...COLUMNS],
    schema: {
      openAPIV3Schema: {
        ...pick(root, ['description', 'x-kubernetes-validations']),
        type: 'object',
        required: ['spec'],
        properties: {
          apiVersion: TEXT,
          kind: TEXT,
          metadata: { type: 'object', properties: { name: { ...TEXT, maxLength } } },
          spec: {
            ...pick(spec, [...KEPT_KEYWORDS, 'x-kubernetes-preserve-unknown-fields']),
            type: 'object',
            properties: { ...spec?.properties, ...reserved.spec },
          },
          status: {
            ...pick(status, KEPT_KEYWORDS),
            type: 'object',
            properties: { ...status?.properties, ...reserved.status },
          },
        },
      },
    },
  };
}

function pick(schema: Schema | undefined, keywords: string[]): Json {
  return Object.fromEntries(Object.entries(schema ?? {}).filter(([keyword]) => keywords.includes(keyword)));
}
