import type * as z from 'zod';
import { fleetSpec, fleetStatus } from '../../apis/agent-fleet';
import { agentPoolApi } from '../../apis/agent-pool';
import { functionInput } from '../../apis/function-input';
import { providerConfigSpec, providerConfigStatus } from '../../apis/provider-config';
import { ABOUT_CONFIG, ABOUT_INPUT, MANAGED_APIS } from './crds';
import { type Schema, structuralSchema } from './schema';
import { ABOUT_FLEET } from './xrds';

function typeOf({ type, items, enum: values }: Schema): string {
  if (items) return `list of ${typeOf(items)}`;
  return values ? values.map((value) => `\`${value}\``).join(', ') : String(type);
}

function rows(parent: Schema | undefined, path: string): string[] {
  return Object.entries(parent?.properties ?? {}).flatMap(([name, field]) => {
    if (!field.description) return [];
    const here = path ? `${path}.${name}` : name;
    const preset = field.default === undefined ? '' : `\`${JSON.stringify(field.default)}\``;
    return [
      `| \`${here}\` | ${typeOf(field)} | ${parent?.required?.includes(name) ? 'required' : preset} | ${field.description} |`,
      ...rows(field.items ?? field, field.items ? `${here}[]` : here),
    ];
  });
}

function section(title: string, about: string, ...tables: string[][]): string {
  return [
    `## ${title}`,
    '',
    about,
    '',
    '| Field | Type | Default | Meaning |',
    '|---|---|---|---|',
    ...tables.flat(),
  ].join('\n');
}

function fieldsOf(source: z.ZodType, path: string, only?: string): string[] {
  const schema = structuralSchema(source);
  return only ? rows(schema.properties?.[only], `${path}.${only}`) : rows(schema, path);
}

export function reference(): string {
  const common = [...fieldsOf(agentPoolApi.spec.cluster, 'spec'), ...fieldsOf(agentPoolApi.status, 'status')];
  const sections = [
    '# Field reference',
    'Generated from `apis/` by `npm run generate`. Durations are Go style, like `90s` or `720h`.',
    section('AgentFleet', ABOUT_FLEET, fieldsOf(fleetSpec, 'spec'), fieldsOf(fleetStatus, 'status')),
    section(
      'ProviderConfig and ClusterProviderConfig',
      ABOUT_CONFIG,
      fieldsOf(providerConfigSpec, 'spec'),
      fieldsOf(providerConfigStatus, 'status'),
    ),
    ...MANAGED_APIS.map(({ kind, description, spec, status }) =>
      section(
        kind,
        description,
        fieldsOf(spec.cluster, 'spec', 'forProvider'),
        fieldsOf(status, 'status', 'atProvider'),
      ),
    ),
    section(
      'Every managed resource',
      'Namespaced resources lack `deletionPolicy` and `writeConnectionSecretToRef.namespace`. ' +
        'Their `providerConfigRef` also has a `kind`, by default `ClusterProviderConfig`.',
      common.filter((row) => !/^\| `\w+\.(forProvider|atProvider)/.test(row)),
    ),
    section('Input', ABOUT_INPUT, fieldsOf(functionInput, '')),
  ];
  return `${sections.join('\n\n')}\n`;
}
