import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus, type KubeClient, type Selection, type WatchEvent } from './client';
import { keyOf, type KubeObject, type ObjectRef, type ResourceType } from './objects';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5_000;

export interface InformerOptions<T> extends Selection {
  /** Cuts an object down to the fields that are used. `managedFields` always go. */
  trim?: (object: T) => T;
  /** Files each object under one key, for `indexed`. */
  index?: (object: T) => string | undefined;
  /** `previous` is undefined for a new object, and `current` for one that is gone. */
  onChange?: (current: T | undefined, previous: T | undefined) => void;
  /** Runs whenever `synced` or `error` changes. */
  onState?: () => void;
}

/** A live copy of some objects, kept by list and watch. It retries for ever, and lists again when history is lost. */
export class Informer<T extends KubeObject> {
  /** Whether the copy is complete and the watch is open. */
  synced = false;
  /** Why it is not, once an attempt has failed. */
  error: unknown;
  /** Resolves after the first attempt, whether that worked or not. */
  readonly attempted: Promise<void>;

  readonly #objects = new Map<string, T>();
  readonly #index = new Map<string, Map<string, T>>();
  readonly #stopped = new AbortController();
  #attempt = new AbortController();
  #resourceVersion: string | undefined;
  #markAttempted = (): void => undefined;

  constructor(
    private readonly client: KubeClient,
    readonly type: ResourceType<T>,
    private readonly options: InformerOptions<T> = {},
  ) {
    this.attempted = new Promise((resolve) => (this.#markAttempted = resolve));
    void this.#run();
  }

  get(ref: ObjectRef): T | undefined {
    return this.#objects.get(keyOf(ref));
  }

  all(): T[] {
    return [...this.#objects.values()];
  }

  indexed(key: string): T[] {
    return [...(this.#index.get(key)?.values() ?? [])];
  }

  /** Takes in the answer to our own write, so that the next read need not wait for the watch. */
  remember(object: T): T {
    const trimmed = this.#trim(object);
    if (versionOf(object) > Number(this.#resourceVersion)) this.#put(trimmed);
    return trimmed;
  }

  /** Drops the connection and lists again, for when something else shows that the watch is dead. */
  restart(): void {
    this.#resourceVersion = undefined;
    this.#attempt.abort();
    this.#setState(false, this.error);
  }

  stop(): void {
    this.#stopped.abort();
    this.#attempt.abort();
    this.#markAttempted();
  }

  async #run(): Promise<void> {
    let retryMs = FIRST_RETRY_MS;
    while (!this.#stopped.signal.aborted) {
      const { signal } = (this.#attempt = new AbortController());
      const startedAt = Date.now();
      try {
        const resourceVersion = this.#resourceVersion ?? (await this.#list(signal));
        const onOpen = (): void => this.#setState(true, undefined);
        for await (const event of this.client.watch(this.type, this.options, { resourceVersion, signal, onOpen })) {
          if (!signal.aborted) this.#receive(event);
        }
      } catch (error) {
        // 410: the history is gone. 504: the server is behind our version, as after a restore.
        if (hasStatus(error, 410, 504)) this.#resourceVersion = undefined;
        if (!signal.aborted) this.#setState(false, hasStatus(error, 410) ? undefined : error);
      }
      const lasted = Date.now() - startedAt > LAST_RETRY_MS;
      retryMs = lasted ? FIRST_RETRY_MS : Math.min(retryMs * 2, LAST_RETRY_MS);
      // After a watch that ran its course the copy still counts as current, so the next follows at once.
      await sleep(lasted && this.synced ? 0 : retryMs, undefined, { signal: this.#stopped.signal }).catch(
        () => undefined,
      );
    }
  }

  async #list(signal: AbortSignal): Promise<string> {
    const { items, resourceVersion } = await this.client.list(this.type, this.options, (item) => this.#trim(item));
    signal.throwIfAborted();
    const listed = new Set(items.map((item) => keyOf(item.metadata)));
    for (const [key, object] of this.#objects) if (!listed.has(key)) this.#store(key, undefined, object);
    for (const item of items) {
      const previous = this.get(item.metadata);
      if (!previous || versionOf(previous) !== versionOf(item)) this.#store(keyOf(item.metadata), item, previous);
    }
    return (this.#resourceVersion = resourceVersion);
  }

  #receive({ type, object }: WatchEvent<T>): void {
    this.#resourceVersion = object.metadata.resourceVersion;
    if (type === 'BOOKMARK') return;
    if (type !== 'DELETED') return this.#put(this.#trim(object));
    const previous = this.get(object.metadata);
    if (previous && versionOf(previous) <= versionOf(object)) this.#store(keyOf(object.metadata), undefined, previous);
  }

  #put(object: T): void {
    const previous = this.get(object.metadata);
    if (!previous || versionOf(previous) < versionOf(object)) this.#store(keyOf(object.metadata), object, previous);
  }

  #store(key: string, current: T | undefined, previous: T | undefined): void {
    const before = previous && this.options.index?.(previous);
    if (before !== undefined) {
      this.#index.get(before)?.delete(key);
      if (this.#index.get(before)?.size === 0) this.#index.delete(before);
    }
    if (current) {
      this.#objects.set(key, current);
      const after = this.options.index?.(current);
      if (after !== undefined)
        this.#index.set(after, (this.#index.get(after) ?? new Map<string, T>()).set(key, current));
    } else this.#objects.delete(key);
    this.options.onChange?.(current, previous);
  }

  #trim(object: T): T {
    const { managedFields, ...metadata } = object.metadata;
    const lean = { ...object, metadata };
    return this.options.trim?.(lean) ?? lean;
  }

  #setState(synced: boolean, error: unknown): void {
    const changed = synced !== this.synced || (error === undefined) !== (this.error === undefined);
    this.synced = synced;
    this.error = error;
    if (synced || error !== undefined) this.#markAttempted();
    if (changed) this.options.onState?.();
  }
}

function versionOf(object: KubeObject): number {
  return Number(object.metadata.resourceVersion);
}
