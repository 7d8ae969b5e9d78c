import { createHash } from 'node:crypto';
import { isObject } from '../../apis/pod-template';

/** Hex digits that depend on a value's content and not on the order of its keys. Names in clusters rest on it. */
export function shortHash(value: unknown, length: number): string {
  const sorted = (_key: string, item: unknown): unknown =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  return createHash('sha256').update(JSON.stringify(value, sorted)).digest('hex').slice(0, length);
}
