import { isObject } from '../../../apis/pod-template';
import type { Json } from '../wire/struct-reader';

export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce((value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);
}

/** A copy of `root` in which the object at `path` also has `fields`. */
export function withFieldsAt(root: unknown, [key, ...rest]: readonly string[], fields: object): Json {
  const base = isObject(root) ? root : {};
  return { ...base, ...(key === undefined ? fields : { [key]: withFieldsAt(valueAt(base, [key]), rest, fields) }) };
}

/**
 * Drops objects that hold nothing, since server-side apply turns an emptied object into an invalid null.
 * Lists are applied whole, and their empty objects can mean something (`emptyDir: {}`), so they stay as they are.
 */
export function withoutEmptyObjects(object: object | undefined): Json | undefined {
  const kept = Object.entries(object ?? {})
    .map(([key, value]): [string, unknown] => [key, isObject(value) ? withoutEmptyObjects(value) : value])
    .filter(([, value]) => value !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
