import { agentDeploymentApi } from '../../apis/agent-deployment';
import { agentPoolApi } from '../../apis/agent-pool';
import { agentTokenApi } from '../../apis/agent-token';
import { functionInput } from '../../apis/function-input';
import type { ManagedApi } from '../../apis/managed';
import { GROUPS, INPUT_GROUP, type Scope, SCOPES, VERSION } from '../../apis/names';
import { providerConfigSpec, providerConfigStatus, providerConfigUsage } from '../../apis/provider-config';
import { column, conditionColumn, type Schema, structuralSchema } from './schema';

export const MANAGED_APIS: ManagedApi[] = [agentPoolApi, agentTokenApi, agentDeploymentApi];
export const ABOUT_CONFIG = 'The organization, credentials and clusters that an administrator offers to fleets.';
export const ABOUT_INPUT = "The composition function's settings, as a pipeline step's `input`.";

interface Definition {
  group: string;
  kind: string;
  namespaced: boolean;
  categories: string[];
  schema: Schema;
  columns?: object[];
  subresources?: object;
}

export interface Crd {
  apiVersion: string;
  kind: string;
  metadata: { name: string };
  spec: object;
}

function crd({ group, kind, namespaced, categories, schema, columns = [], subresources }: Definition): Crd {
  const singular = kind.toLowerCase();
  const typeFields = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${singular}s.${group}` },
    spec: {
      group,
      names: { kind, listKind: `${kind}List`, plural: `${singular}s`, singular, categories },
      scope: namespaced ? 'Namespaced' : 'Cluster',
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          additionalPrinterColumns: [...columns, column('AGE', '.metadata.creationTimestamp', 'date')],
          subresources,
          schema: {
            openAPIV3Schema: { ...schema, type: 'object', properties: { ...schema.properties, ...typeFields } },
          },
        },
      ],
    },
  };
}

function managedCrd(api: ManagedApi, scope: Scope): Crd {
  const scale = {
    specReplicasPath: '.spec.forProvider.replicas',
    statusReplicasPath: '.status.atProvider.replicas',
    labelSelectorPath: '.status.atProvider.selector',
  };
  return crd({
    group: GROUPS[scope],
    kind: api.kind,
    namespaced: scope === 'namespaced',
    categories: ['crossplane', 'managed', 'tfagents'],
    schema: {
      description: api.description,
      required: ['spec'],
      properties: { spec: structuralSchema(api.spec[scope], { nullable: true }), status: structuralSchema(api.status) },
    },
    columns: [
      conditionColumn('Synced'),
      conditionColumn('Ready'),
      column('EXTERNAL-NAME', '.metadata.annotations.crossplane\\.io/external-name'),
      ...Object.entries(api.columns).map(([name, path]) => column(name, path)),
    ],
    subresources: { status: {}, scale: api.scalable ? scale : undefined },
  });
}

function configCrd(scope: Scope, kind: string, namespaced: boolean): Crd {
  return crd({
    group: GROUPS[scope],
    kind,
    namespaced,
    categories: ['crossplane', 'provider', 'tfagents'],
    schema: {
      description: ABOUT_CONFIG,
      required: ['spec'],
      properties: {
        spec: structuralSchema(providerConfigSpec, { nullable: true }),
        status: structuralSchema(providerConfigStatus),
      },
    },
    columns: [column('ORGANIZATION', '.spec.organization'), column('USERS', '.status.users', 'integer')],
    subresources: { status: {} },
  });
}

function usageCrd(scope: Scope): Crd {
  return crd({
    group: GROUPS[scope],
    kind: 'ProviderConfigUsage',
    namespaced: scope === 'namespaced',
    categories: ['crossplane', 'provider', 'tfagents'],
    schema: { ...structuralSchema(providerConfigUsage), description: 'Records that a resource uses a config.' },
    columns: [
      column('CONFIG-NAME', '.providerConfigRef.name'),
      column('RESOURCE-KIND', '.resourceRef.kind'),
      column('RESOURCE-NAME', '.resourceRef.name'),
    ],
  });
}

export function providerCrds(): Crd[] {
  return [
    ...SCOPES.flatMap((scope) => [
      ...MANAGED_APIS.map((api) => managedCrd(api, scope)),
      configCrd(scope, 'ProviderConfig', scope === 'namespaced'),
      usageCrd(scope),
    ]),
    configCrd('namespaced', 'ClusterProviderConfig', false),
  ];
}

export function inputCrd(): Crd {
  const schema = { ...structuralSchema(functionInput), description: ABOUT_INPUT };
  return crd({ group: INPUT_GROUP, kind: 'Input', namespaced: true, categories: ['crossplane'], schema });
}
