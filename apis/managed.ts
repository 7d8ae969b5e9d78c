import * as z from 'zod';
import { condition, dnsLabel, fleetId, objectName, poolId } from './fields';
import type { Scope } from './names';
import { immutable, type Rule } from './rules';

const ACTIONS = ['Observe', 'Create', 'Update', 'Delete', 'LateInitialize', '*'] as const;
export type ManagementAction = (typeof ACTIONS)[number];

export const CONFIG_KINDS = ['ClusterProviderConfig', 'ProviderConfig'] as const;

const policy = z
  .strictObject({
    resolve: z.enum(['Always', 'IfNotPresent']).optional().describe('`Always` follows the target when it changes.'),
    resolution: z.enum(['Required', 'Optional']).optional().describe('`Optional` tolerates a missing target.'),
  })
  .optional()
  .describe('When and how strictly to resolve it.');

export const poolReferenceFields = {
  agentPoolId: poolId.optional().describe("The agent pool's ID."),
  agentPoolIdRef: z
    .strictObject({ name: objectName.describe("The AgentPool's name."), policy })
    .optional()
    .describe('Takes `agentPoolId` from an AgentPool of the same scope and namespace.'),
  agentPoolIdSelector: z
    .strictObject({
      matchLabels: z.record(z.string(), z.string()).optional().describe('Labels that the AgentPool must have.'),
      matchControllerRef: z.boolean().optional().describe('Whether it must belong to the same composite.'),
      policy,
    })
    .optional()
    .describe('Chooses `agentPoolIdRef` by label.'),
};
export type PoolReference = z.output<z.ZodObject<typeof poolReferenceFields>>;

export const namesAPool: Rule<PoolReference> = {
  message: 'set agentPoolId, agentPoolIdRef or agentPoolIdSelector',
  cel: 'has(self.agentPoolId) || has(self.agentPoolIdRef) || has(self.agentPoolIdSelector)',
  holds: (fields) => Boolean(fields.agentPoolId ?? fields.agentPoolIdRef ?? fields.agentPoolIdSelector),
};

export const fleetIdField = immutable(fleetId)
  .optional()
  .describe(
    "The identity that outlives this object and names its workloads. Default: the object's namespace and name.",
  );

/** What Crossplane expects of every managed resource's spec. The scopes differ in which of these they have. */
export interface ManagedSpec<Parameters> {
  forProvider: Parameters;
  providerConfigRef: { name: string; kind?: (typeof CONFIG_KINDS)[number] };
  managementPolicies: ManagementAction[];
  deletionPolicy?: 'Delete' | 'Orphan';
  writeConnectionSecretToRef?: { name: string; namespace?: string };
}

/** A kind of managed resource, from which both scopes' schemas follow. */
export interface ManagedApi<Parameters = unknown, Observed = unknown> {
  kind: string;
  plural: string;
  description: string;
  spec: Record<Scope, z.ZodType<ManagedSpec<Parameters>>>;
  status: z.ZodType<{ atProvider?: Observed }>;
  /** Printer columns beyond the standard ones, as a name and a path below the object. */
  columns: Record<string, string>;
  scalable?: boolean;
}

export function managedApi<Parameters, Observed>({
  forProvider,
  atProvider,
  ...names
}: Omit<ManagedApi, 'spec' | 'status'> & {
  forProvider: z.ZodType<Parameters>;
  atProvider: z.ZodType<Observed>;
}): ManagedApi<Parameters, Observed> {
  const shared = {
    forProvider: forProvider.describe('What should exist.'),
    managementPolicies: z
      .array(z.enum(ACTIONS))
      .max(ACTIONS.length)
      .default(['*'])
      .describe('What the provider may do. An empty list pauses the resource.'),
  };
  const configName = objectName.describe("The config's name.");
  const secretName = objectName.describe("The Secret's name.");
  const aboutConfig = 'The config that supplies the organization, credentials and clusters.';
  const aboutSecret = 'Where to write `address` and `agentPoolId`, and for an AgentToken also `token`.';
  return {
    ...names,
    spec: {
      cluster: z.strictObject({
        ...shared,
        providerConfigRef: z.strictObject({ name: configName }).default({ name: 'default' }).describe(aboutConfig),
        deletionPolicy: z
          .enum(['Delete', 'Orphan'])
          .default('Delete')
          .describe('`Orphan` leaves the external resource when this object is deleted.'),
        writeConnectionSecretToRef: z
          .strictObject({ name: secretName, namespace: dnsLabel.describe("The Secret's namespace.") })
          .optional()
          .describe(aboutSecret),
      }),
      namespaced: z.strictObject({
        ...shared,
        providerConfigRef: z
          .strictObject({ kind: z.enum(CONFIG_KINDS).describe("The config's kind."), name: configName })
          .default({ kind: 'ClusterProviderConfig', name: 'default' })
          .describe(aboutConfig),
        writeConnectionSecretToRef: z.strictObject({ name: secretName }).optional().describe(aboutSecret),
      }),
    },
    status: z.object({
      atProvider: atProvider.optional().describe('What exists.'),
      conditions: conditions.optional(),
      deletionPolicy: z.string().optional().describe('What deleting this object would do now: `Delete` or `Orphan`.'),
      observedGeneration: z.int().optional().describe('The generation that this status describes.'),
      lastHandledReconcileAt: z
        .string()
        .optional()
        .describe('The last `crossplane.io/reconcile-requested-at` handled.'),
    }),
  };
}

export const conditions = z
  .array(condition)
  .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
  .describe("The object's conditions.");
