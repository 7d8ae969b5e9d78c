import * as z from 'zod';
import { LIMITS } from './limits';
import { AGENT_CONTAINER } from './names';

type Json = Record<string, unknown>;

const strings = z.record(z.string(), z.string());
const named = z.array(z.looseObject({ name: z.string() })).nullish();
const containers = z.array(z.looseObject({ name: z.string(), env: named, volumeMounts: named })).nullish();

/** The parts of a Pod spec that we read. The target cluster's API server checks the rest. */
const podSpecShape = z.looseObject({ containers, initContainers: containers, volumes: named });

/** A PodTemplateSpec. Its full schema would add 78 kB to every CRD, so `spec` stays open. */
export const podTemplate = z
  .strictObject({
    metadata: z
      .strictObject({
        labels: strings.optional().describe('Labels for the Pods.'),
        annotations: strings.optional().describe('Annotations for the Pods.'),
      })
      .optional()
      .describe("The Pods' metadata."),
    spec: z.looseObject({}).optional().describe(`A Pod spec. The agent's container is named \`${AGENT_CONTAINER}\`.`),
  })
  .superRefine((template, context) => {
    const refuse = (message: string, path: PropertyKey[] = []): void =>
      context.addIssue({ code: 'custom', message, path });
    if (deeperThan(template, LIMITS.templateDepth))
      return refuse(`is nested deeper than ${LIMITS.templateDepth} levels`);
    if (Buffer.byteLength(JSON.stringify(template)) > LIMITS.templateBytes) {
      return refuse(`is larger than ${LIMITS.templateBytes / 1024} KiB`);
    }
    for (const { message, path } of podSpecShape.safeParse(template.spec ?? {}).error?.issues ?? []) {
      refuse(message, ['spec', ...path]);
    }
  });
export type PodTemplateInput = z.output<typeof podTemplate>;

const MERGED_BY_NAME = new Set(['containers', 'initContainers', 'env', 'volumes', 'volumeMounts', 'imagePullSecrets']);
/** An item of these lists has one source, so mixing two items' fields would make an invalid one. */
const REPLACED_WHOLE = new Set(['env', 'volumes', 'volumeMounts']);

/** Lays templates over each other, later ones winning. Containers, env, volumes, mounts and pull secrets merge by name. */
export function mergePodTemplates(...layers: (PodTemplateInput | undefined)[]): PodTemplateInput {
  return layers.reduce<Json>((merged, layer) => mergeObjects(merged, layer ?? {}), {});
}

function mergeObjects(base: Json, over: Json): Json {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    // Server-side apply turns an emptied object into null, so null means "nothing said".
    if (value === null || value === undefined) continue;
    const earlier = merged.get(key);
    if (isObject(earlier) && isObject(value)) merged.set(key, mergeObjects(earlier, value));
    else if (MERGED_BY_NAME.has(key) && isObjectList(earlier) && isObjectList(value)) {
      merged.set(key, mergeByName(earlier, value, REPLACED_WHOLE.has(key)));
    } else merged.set(key, value);
  }
  return Object.fromEntries(merged);
}

/** Keeps the earlier order, on which `$(VAR)` references depend. One volume may be mounted several times. */
function mergeByName(base: Json[], over: Json[], replace: boolean): Json[] {
  const groups = groupByName(base);
  for (const [name, items] of groupByName(over)) {
    const earlier = groups.get(name)?.[0];
    groups.set(name, earlier && !replace ? items.map((item) => mergeObjects(earlier, item)) : items);
  }
  return [...groups.values()].flat();
}

function groupByName(items: Json[]): Map<unknown, Json[]> {
  const groups = new Map<unknown, Json[]>();
  for (const item of items) groups.set(item.name, [...(groups.get(item.name) ?? []), item]);
  return groups;
}

function deeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => deeperThan(child, levels - 1));
}

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isObjectList(value: unknown): value is Json[] {
  return Array.isArray(value) && value.every(isObject);
}
