import { type FleetSpec, fleetSpec } from '../../../apis/agent-fleet';
import type { FunctionInput } from '../../../apis/function-input';
import { isObject, mergePodTemplates } from '../../../apis/pod-template';
import type { Json } from '../wire/struct-reader';
import { checked, Refusal } from './refusal';

/** Blocks that mean something even when empty. Server-side apply leaves null of one that was edited to `{}`. */
const MEANINGFUL_WHEN_EMPTY = new Set(['autoscaling', 'tokens.rotation']);

/** A layer that sets one of these fields takes the other from the layers below. */
const RIVALS = new Map([
  ['replicas', 'autoscaling'],
  ['autoscaling', 'replicas'],
  ['pool.name', 'id'],
  ['pool.id', 'name'],
]);

/** The spec in force: the Composition's defaults, then the fleet's own fields, then the Composition's overrides. */
export function resolveSpec(own: unknown, input: FunctionInput): FleetSpec {
  const source = input.contextKey === undefined ? (input.specPath ?? 'spec') : `context["${input.contextKey}"]`;
  if (!isObject(own)) throw new Refusal(`${source}: must be an object`);
  const overrides = layerOf(input.overrides);
  const overridable = merge(layerOf(input.defaults), layerOf(own));
  return checked(fleetSpec, merge(overrideClusterTemplates(overridable, overrides), overrides), source);
}

function layerOf(fields: Json = {}): Json {
  const layer = withoutNulls(fields, '') as Json;
  if (Array.isArray(layer.clusters) && layer.clusters.length === 0) delete layer.clusters;
  return layer;
}

function withoutNulls(value: unknown, path: string): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, path));
  if (!isObject(value)) return value;
  const kept: [string, unknown][] = [];
  for (const [key, child] of Object.entries(value)) {
    if (child !== null) kept.push([key, typeof child === 'object' ? withoutNulls(child, join(path, key)) : child]);
    else if (MEANINGFUL_WHEN_EMPTY.has(join(path, key))) kept.push([key, {}]);
  }
  return Object.fromEntries(kept);
}

/** Objects merge field by field. Lists and other values are replaced. */
function merge(base: Json, over: Json, path = ''): Json {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over)) {
    const field = join(path, key);
    const rival = RIVALS.get(field);
    if (rival !== undefined && !(rival in over)) merged.delete(rival);
    const earlier = merged.get(key);
    if (!isObject(earlier) || !isObject(value)) merged.set(key, value);
    else merged.set(key, field === 'podTemplate' ? mergePodTemplates(earlier, value) : merge(earlier, value, field));
  }
  return Object.fromEntries(merged);
}

/** A cluster's template is laid over the fleet's, and would otherwise be a way around the overrides. */
function overrideClusterTemplates(spec: Json, { podTemplate }: Json): Json {
  if (podTemplate === undefined || !Array.isArray(spec.clusters)) return spec;
  const clusters = spec.clusters.map((cluster: unknown) =>
    isObject(cluster) && isObject(cluster.podTemplate) ? merge(cluster, { podTemplate }) : cluster,
  );
  return { ...spec, clusters };
}

function join(path: string, key: string): string {
  return path ? `${path}.${key}` : key;
}
