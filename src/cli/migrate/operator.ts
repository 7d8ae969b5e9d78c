import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { dnsLabel, objectName, poolId, poolName, text } from '../../../apis/fields';
import { isObject } from '../../../apis/pod-template';
import { exactlyOne, explain, withRules } from '../../../apis/rules';
import { keyOf, type ObjectRef } from '../../provider/kube/objects';
import type { Json } from './documents';

const API_VERSION = 'app.terraform.io/v1alpha2';
const UNRELATED_KINDS = ['Module', 'Project', 'RunsCollector', 'Workspace'];

const whole = z.int().min(0);
const strings = z.record(z.string(), z.string());
const tokenNames = z.array(z.object({ name: text }));

const container = z.looseObject({
  name: z.string(),
  image: z.string().optional(),
  env: z.array(z.looseObject({ name: z.string(), value: z.string().optional() })).optional(),
});
export type Container = z.output<typeof container>;

const shared = {
  // Names and IDs end up in shell commands, so each is held to its pattern.
  metadata: z.object({
    name: objectName,
    namespace: dnsLabel,
    labels: strings.optional(),
    annotations: strings.optional(),
  }),
  status: z
    .object({ agentTokens: z.array(z.object({ name: text, id: z.string().regex(/^at-[A-Za-z0-9]+$/) })).optional() })
    .optional(),
};
const sharedSpec = {
  organization: text,
  token: z.object({ secretKeyRef: z.object({ name: objectName, key: text }) }),
  deletionPolicy: z.enum(['retain', 'destroy']).default('retain'),
};

const agentDeployment = z.strictObject({
  replicas: whole.optional(),
  spec: z
    .looseObject({ containers: z.array(container).min(1), terminationGracePeriodSeconds: whole.optional() })
    .optional(),
  labels: strings.optional(),
  annotations: strings.optional(),
});
export type OldDeployment = z.output<typeof agentDeployment>;

const agentPool = z.object({
  kind: z.literal('AgentPool'),
  ...shared,
  spec: z.strictObject({
    ...sharedSpec,
    name: poolName,
    agentTokens: tokenNames.default([]),
    agentDeployment: agentDeployment.optional(),
    autoscaling: z
      .strictObject({
        minReplicas: whole,
        maxReplicas: whole,
        targetWorkspaces: z.array(z.unknown()).optional(),
        cooldownPeriodSeconds: whole.default(300),
        cooldownPeriod: z
          .strictObject({ scaleUpSeconds: whole.optional(), scaleDownSeconds: whole.optional() })
          .optional(),
      })
      .optional(),
  }),
});
export type OldPool = z.output<typeof agentPool>;

const agentToken = z.object({
  kind: z.literal('AgentToken'),
  ...shared,
  spec: z.strictObject({
    ...sharedSpec,
    agentPool: withRules(z.object({ id: poolId.optional(), name: poolName.optional() }), exactlyOne('id', 'name')),
    agentTokens: tokenNames.min(1),
    secretName: objectName,
    managementPolicy: z.enum(['merge', 'owner']).default('merge'),
  }),
});
export type OldTokens = z.output<typeof agentToken>;

export type OldObject = OldPool | OldTokens;
const oldObject = z.discriminatedUnion('kind', [agentPool, agentToken]);

/** Records something that the person should know about one object. */
export type Note = (message: string) => void;

export function labelOf({ kind, metadata }: { kind: string; metadata: ObjectRef }): string {
  return `${kind} ${JSON.stringify(keyOf(metadata))}`;
}

/** The operator's AgentPools and AgentTokens among `objects`, sorted. `namespace` is for those that name none. */
export function operatorObjects(objects: Json[], namespace: string | undefined, notes: string[]): OldObject[] {
  const found = new Map<string, OldObject>();
  for (const object of structuredClone(objects)) {
    const metadata = (isObject(object.metadata) ? object.metadata : {}) as Partial<ObjectRef>;
    const { name = '', namespace: own } = metadata;
    const ours = object.apiVersion === API_VERSION && (object.kind === 'AgentPool' || object.kind === 'AgentToken');
    if (ours) metadata.namespace = own || (namespace ?? 'default');
    const label = labelOf({ kind: String(object.kind), metadata: { name, namespace: metadata.namespace } });
    const note: Note = (message) => notes.push(`${label}: ${message}`);
    if (!ours) {
      // Skipping a misspelt pool would leave it out of the hand-over.
      if (/terraform\.io\b/i.test(String(object.apiVersion)) && !UNRELATED_KINDS.includes(String(object.kind))) {
        throw new Error(`${label} of ${String(object.apiVersion)} is no AgentPool or AgentToken of ${API_VERSION}`);
      }
      note(`skipped, as only AgentPool and AgentToken of ${API_VERSION} are converted`);
      continue;
    }
    if (!own && namespace === undefined) note('it names no namespace, so "default" is assumed; -n gives another');
    const parsed = parse(object, label, note);
    if (!isDeepStrictEqual(found.get(label)?.spec ?? parsed.spec, parsed.spec)) {
      throw new Error(`${label} appears twice, with different specs`);
    }
    found.set(label, { ...found.get(label), ...parsed });
  }
  return [...found].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, object]) => object);
}

/** A field from a later operator is reported and removed, where any other surprise is an error. */
function parse(object: Json, label: string, note: Note): OldObject {
  for (const issue of oldObject.safeParse(object).error?.issues ?? []) {
    if (issue.code !== 'unrecognized_keys') continue;
    const parent = issue.path.reduce<Json>((value, key) => value[key as string] as Json, object);
    for (const key of issue.keys) {
      note(`the unknown field ${JSON.stringify([...issue.path, key].join('.'))} is left out`);
      delete parent[key];
    }
  }
  const { data, error } = oldObject.safeParse(object, {
    error: ({ input }) => (input === undefined ? 'is required' : undefined),
  });
  if (error) throw new Error(`${label}: ${explain(error)}`);
  return data;
}

/** The Secret in which the operator keeps an object's tokens, a key for each. */
export function tokenSecretOf(object: OldObject): string {
  return object.kind === 'AgentPool' ? `${object.metadata.name}-agent-pool` : object.spec.secretName;
}

/** Selects an AgentPool's Pods and ReplicaSets, by the object's name. */
export const POOL_LABEL = 'agentpool.app.terraform.io/pool-name';
