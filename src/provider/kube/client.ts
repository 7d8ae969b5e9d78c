import { createInterface } from 'node:readline';
import { setImmediate } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { keyOf, type KubeObject, type ObjectRef, type ResourceType } from './objects';
import { Transport } from './transport';

const REQUEST_TIMEOUT_MS = 15_000;
const PAGE_SIZE = 250;
const MAX_PAGES = 400;
/** A quiet kind may get no bookmark at all. The server is asked to end each watch, so that a longer silence proves a fault. */
const WATCH_SECONDS = 70;
const WATCH_GRACE_MS = 10_000;

/** The API server's refusal of a request. */
export class KubeError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof KubeError && statuses.includes(error.status);
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

export interface DeleteOptions {
  preconditions?: { uid?: string; resourceVersion?: string };
  propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
  gracePeriodSeconds?: number;
}

export type Pointers = Record<string, unknown>;

export interface RequestOptions {
  body?: unknown;
  contentType?: string;
  timeoutMs?: number;
}

export interface ClientOptions {
  /** Runs before every write, and refuses it by throwing. */
  beforeWrite?: () => void;
  watchSeconds?: number;
  watchGraceMs?: number;
}

/** Raw JSON to and from one API server, so that no field is dropped on the way. */
export class KubeClient {
  #transport: Transport;
  readonly #options: ClientOptions;

  constructor(config: KubeConfig, options: ClientOptions = {}) {
    this.#transport = new Transport(config);
    this.#options = options;
  }

  /** Switches to new credentials. Requests under way finish on the old ones. */
  reconfigure(config: KubeConfig): void {
    const previous = this.#transport;
    this.#transport = new Transport(config);
    setTimeout(() => void previous.close(), REQUEST_TIMEOUT_MS).unref();
  }

  get<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef, timeoutMs?: number): Promise<T | undefined> {
    return this.request<T>('GET', pathOf(type, ref), { timeoutMs }).catch(absentAs(undefined));
  }

  /** Reads every page. `trim` runs page by page, which bounds the memory that a long list takes. */
  async list<T extends KubeObject>(
    type: ResourceType<T>,
    selection: Selection = {},
    trim: (object: T) => T = (object) => object,
  ): Promise<{ items: T[]; resourceVersion: string }> {
    const items: T[] = [];
    for (let next: string | undefined, pages = 0; pages < MAX_PAGES; pages++) {
      const page = await this.request<{ items: T[]; metadata: { resourceVersion: string; continue?: string } }>(
        'GET',
        collectionPath(type, selection, { limit: String(PAGE_SIZE), continue: next }),
      );
      items.push(...page.items.map((item) => trim({ ...item, apiVersion: type.apiVersion, kind: type.kind })));
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
    throw new Error(`the list of ${type.plural} has more than ${MAX_PAGES} pages`);
  }

  /** Refuses unknown fields, so that a typo in a Pod template is an error and not a silent omission. */
  create<T extends KubeObject>(type: ResourceType<T>, object: T): Promise<T> {
    const path = `${pathOf(type, { namespace: object.metadata.namespace })}?fieldValidation=Strict`;
    return this.request('POST', path, { body: typed(type, object) });
  }

  replace<T extends KubeObject>(type: ResourceType<T>, object: T, subresource?: string): Promise<T> {
    return this.request('PUT', pathOf(type, object.metadata, subresource), { body: typed(type, object) });
  }

  /** A JSON merge patch. A `uid` or `resourceVersion` in its metadata is a precondition. */
  patch<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef, body: object, subresource?: string): Promise<T> {
    return this.request('PATCH', pathOf(type, ref, subresource), { body, contentType: 'application/merge-patch+json' });
  }

  /** Sets the value at each JSON pointer, provided that those in `expect` hold. Otherwise it fails with 409. */
  async set<T extends KubeObject>(
    type: ResourceType<T>,
    ref: ObjectRef,
    { expect, values, subresource }: { expect: Pointers; values: Pointers; subresource?: string },
  ): Promise<T> {
    const operations = (op: string, pointers: Pointers): object[] =>
      Object.entries(pointers).map(([path, value]) => ({ op, path, value }));
    const body = [...operations('test', expect), ...operations('add', values)];
    try {
      return await this.request('PATCH', pathOf(type, ref, subresource), {
        body,
        contentType: 'application/json-patch+json',
      });
    } catch (error) {
      // A failed test and an invalid result share a status. Only the second has a message that names the object.
      const testFailed = error instanceof KubeError && error.status === 422 && !error.message.includes(ref.name);
      throw testFailed ? new KubeError(409, `${describe(type, ref)} has changed`) : error;
    }
  }

  /** A forced server-side apply. */
  apply<T extends KubeObject>(type: ResourceType<T>, object: T, manager: string, subresource?: string): Promise<T> {
    const query = new URLSearchParams({ fieldManager: manager, force: 'true' }).toString();
    return this.request('PATCH', `${pathOf(type, object.metadata, subresource)}?${query}`, {
      body: typed(type, object),
      contentType: 'application/apply-patch+yaml',
    });
  }

  /** Deletes in the background unless told otherwise, since a Job's own default orphans its Pods. Absence is success. */
  async delete(type: ResourceType, ref: ObjectRef, options: DeleteOptions = {}): Promise<void> {
    const body = { propagationPolicy: 'Background', ...options };
    await this.request('DELETE', pathOf(type, ref), { body }).catch(absentAs(undefined));
  }

  /** Yields the changes after `resourceVersion` until the server ends the watch. `onOpen` runs once it has accepted. */
  async *watch<T extends KubeObject>(
    type: ResourceType<T>,
    selection: Selection,
    { resourceVersion, signal, onOpen }: { resourceVersion: string; signal: AbortSignal; onOpen?: () => void },
  ): AsyncGenerator<WatchEvent<T>> {
    const { watchSeconds = WATCH_SECONDS, watchGraceMs = WATCH_GRACE_MS } = this.#options;
    const query = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: String(watchSeconds), resourceVersion };
    const { statusCode, body } = await this.#transport.request({
      method: 'GET',
      path: collectionPath(type, selection, query),
      signal,
      headersTimeout: REQUEST_TIMEOUT_MS,
      bodyTimeout: watchSeconds * 1_000 + watchGraceMs,
    });
    if (statusCode !== 200) throw refusal(statusCode, await body.text());
    onOpen?.();
    try {
      // The loop sees errors while it runs. The listeners take the one that leaving it early causes.
      for await (const line of createInterface({ input: body }).on('error', () => undefined)) {
        const event = JSON.parse(line) as WatchEvent<T> | { type: 'ERROR'; object: { code: number; message: string } };
        if (event.type === 'ERROR') throw new KubeError(event.object.code, event.object.message);
        yield event;
      }
    } finally {
      body.on('error', () => undefined).destroy();
    }
  }

  async request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    if (method !== 'GET') this.#options.beforeWrite?.();
    const { timeoutMs = REQUEST_TIMEOUT_MS, contentType = 'application/json' } = options;
    const { statusCode, body } = await this.#transport.request({
      method,
      path,
      headers: { accept: 'application/json', 'content-type': contentType },
      body: options.body === undefined ? undefined : JSON.stringify(options.body),
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
    });
    const text = await body.text();
    // undici frees the connection one turn of the event loop later. A request made sooner would open another.
    await setImmediate();
    if (statusCode >= 300) throw refusal(statusCode, text);
    return JSON.parse(text) as T;
  }

  close(): Promise<void> {
    return this.#transport.close();
  }
}

/** For `catch`: turns a 404 into a value and lets every other error through. */
export function absentAs<T>(value: T): (error: unknown) => T {
  return (error) => {
    if (hasStatus(error, 404)) return value;
    throw error;
  };
}

export function describe(type: ResourceType, ref: ObjectRef): string {
  return `${type.kind} "${keyOf(ref)}"`;
}

export function pathOf(type: ResourceType, { namespace, name }: Partial<ObjectRef>, subresource?: string): string {
  const root = type.apiVersion.includes('/') ? '/apis' : '/api';
  const segments = [...(namespace ? ['namespaces', namespace] : []), type.plural, name, subresource];
  return [root, type.apiVersion, ...segments.flatMap((part) => (part ? encodeURIComponent(part) : []))].join('/');
}

function collectionPath(type: ResourceType, selection: Selection, more: Record<string, string | undefined>): string {
  const { namespace, labelSelector, fieldSelector } = selection;
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ labelSelector, fieldSelector, ...more })) {
    if (value) query.set(name, value);
  }
  return `${pathOf(type, { namespace })}?${query.toString()}`;
}

function typed<T extends KubeObject>({ apiVersion, kind }: ResourceType, object: T): T {
  return { ...object, apiVersion, kind };
}

function refusal(status: number, text: string): KubeError {
  try {
    const { message } = JSON.parse(text) as { message?: unknown };
    if (typeof message === 'string') return new KubeError(status, message);
  } catch {
    // A proxy's error page says nothing that the status does not.
  }
  return new KubeError(status, `the API server answered ${status}`);
}
