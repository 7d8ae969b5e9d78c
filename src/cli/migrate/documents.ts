import { LineCounter, parseAllDocuments, type Tags } from 'yaml';
import { isObject } from '../../../apis/pod-template';

export type Json = Record<string, unknown>;

/** The objects in a YAML or JSON stream, lists unpacked. Its errors quote nothing, as the stream may hold Secrets. */
export function objectsIn(bytes: Uint8Array): Json[] {
  const lineCounter = new LineCounter();
  const options = { version: '1.1', customTags: withoutTimes, lineCounter, logLevel: 'error' } as const;
  return parseAllDocuments(decode(bytes), options).flatMap((document) => {
    const lineOf = (offset: number): string => `line ${lineCounter.linePos(offset).line}`;
    const [error] = document.errors;
    if (error) {
      throw new Error(
        `${lineOf(error.pos[0])} is not valid YAML or JSON (${error.code.toLowerCase().replaceAll('_', ' ')})`,
      );
    }
    // As for the API server, a null field is an absent one.
    const json = JSON.stringify(document.toJS(), (_key, value: unknown) => value ?? undefined) as string | undefined;
    const objects = json === undefined ? [] : unpack(JSON.parse(json));
    if (objects.every(isKubernetesObject)) return objects;
    throw new Error(`the document at ${lineOf(document.contents?.range[0] ?? 0)} lacks an apiVersion or a kind`);
  });
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new Error('it is not UTF-8 text');
  }
}

/** kubectl reads YAML 1.1, but leaves `2026-01-05` and `1:30` as strings. */
function withoutTimes(tags: Tags): Tags {
  return tags.filter((tag) => typeof tag === 'string' || (tag.format !== 'TIME' && !tag.tag.endsWith(':timestamp')));
}

function unpack(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(unpack);
  return isObject(value) && String(value.kind).endsWith('List') ? unpack(value.items ?? []) : [value];
}

function isKubernetesObject(value: unknown): value is Json {
  return isObject(value) && typeof value.apiVersion === 'string' && typeof value.kind === 'string';
}
