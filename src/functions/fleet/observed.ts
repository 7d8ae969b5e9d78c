import * as z from 'zod';
import { CLAIM_NAME, CLAIM_NAMESPACE, REVOKE, ROTATE, TAKE_OVER } from '../../../apis/names';
import type { FunctionInput } from '../../../apis/function-input';
import { type FunctionRequest, structOf } from '../wire/request';
import { ALL, except, only } from '../wire/selection';
import { decodeStruct } from '../wire/struct-reader';
import { valueAt } from './json';
import { Refusal } from './refusal';

/** Crossplane's own fields in the spec of a composite or a claim. */
const FLEET_FIELDS = except([
  'claimRef',
  'compositeDeletePolicy',
  'compositionRef',
  'compositionRevisionRef',
  'compositionRevisionSelector',
  'compositionSelector',
  'compositionUpdatePolicy',
  'crossplane',
  'environmentConfigRefs',
  'publishConnectionDetailsTo',
  'resourceRef',
  'resourceRefs',
  'writeConnectionSecretToRef',
]);

const CONDITIONS = only({ type: ALL, status: ALL, reason: ALL, message: ALL });

const COMPOSITE = only({
  metadata: only({
    name: ALL,
    namespace: ALL,
    uid: ALL,
    labels: only({ [CLAIM_NAME]: ALL, [CLAIM_NAMESPACE]: ALL }),
    annotations: only({ [ROTATE]: ALL, [REVOKE]: ALL, [TAKE_OVER]: ALL }),
  }),
  status: only({ conditions: CONDITIONS }),
});

const COMPOSED = only({
  metadata: only({ name: ALL }),
  spec: only({ forProvider: only({ fleetId: ALL, description: ALL }) }),
  status: only({
    conditions: CONDITIONS,
    deletionPolicy: ALL,
    atProvider: only({ id: ALL, demand: ALL, clusters: ALL }),
  }),
});

// An odd field in what is observed counts as absent: it must not stop the fleet from being composed.
const text = z.string().optional().catch(undefined);
const texts = z.record(z.string(), text).catch({});
const conditions = z.array(z.object({ type: text, status: text, reason: text, message: text })).catch([]);
export type ObservedCondition = z.output<typeof conditions>[number];

const composite = z.object({
  metadata: z.object({ name: z.string().min(1), namespace: text, uid: text, labels: texts, annotations: texts }),
  status: z.object({ conditions }).optional().catch(undefined),
});
export type Composite = z.output<typeof composite>;

const composed = z.object({
  metadata: z.object({ name: text }).optional().catch(undefined),
  spec: z
    .object({ forProvider: z.object({ fleetId: text, description: text }) })
    .optional()
    .catch(undefined),
  status: z
    .object({ conditions, deletionPolicy: text, atProvider: z.unknown().optional() })
    .optional()
    .catch(undefined),
});
export type Composed = z.output<typeof composed>;

export function observedComposite({ observed }: FunctionRequest): Composite {
  const { data } = composite.safeParse(decodeStruct(structOf(observed.composite), COMPOSITE));
  if (!data) throw new Error('the request has no observed composite with a name');
  return data;
}

export function observedResource({ observed }: FunctionRequest, key: string): Composed | undefined {
  const resource = observed.resources.get(key);
  return resource && composed.parse(decodeStruct(structOf(resource), COMPOSED));
}

/** The fleet's own fields, from wherever the step's input says they are. */
export function ownSpec(request: FunctionRequest, { contextKey, specPath = 'spec' }: FunctionInput): unknown {
  if (contextKey === undefined) return specAt(structOf(request.observed.composite), specPath.split('.')) ?? {};
  const spec = request.context && specAt(request.context, [contextKey]);
  // Taking this for an empty spec would remove every cluster whenever an earlier step has nothing to say.
  if (spec === undefined || spec === null) throw new Refusal(`no earlier step put "${contextKey}" in the context`);
  return spec;
}

function specAt(struct: Buffer, path: string[]): unknown {
  const selection = path.reduceRight((within, key) => only({ [key]: within }), FLEET_FIELDS);
  return valueAt(decodeStruct(struct, selection), path);
}

const reportedTokens = z.object({ clusters: z.array(z.object({ tokenId: text })) }).catch({ clusters: [] });

export function tokenIdsIn(pool: Composed | undefined): string[] {
  return reportedTokens.parse(pool?.status?.atProvider).clusters.flatMap(({ tokenId }) => tokenId || []);
}

export function conditionOf(object: Composite | Composed | undefined, type: string): ObservedCondition | undefined {
  return object?.status?.conditions.find((condition) => condition.type === type);
}
