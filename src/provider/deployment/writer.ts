import PQueue from 'p-queue';
import { describe, hasStatus, KubeError, type Pointers } from '../kube/client';
import type { Informer } from '../kube/informer';
import { isDeleting, type KubeObject } from '../kube/objects';
import type { Target } from '../clusters/target';
import { ANNOTATION, LABEL, MANAGED_BY } from '../marks';
import type { Events } from '../runtime/events';

const WRITES_AT_ONCE = 8;

export function pointerTo(annotation: string): string {
  return `/metadata/annotations/${annotation.replaceAll('/', '~1')}`;
}

/** Finishes every task before it throws the first failure, so that no write outlives its pass. */
export async function inParallel(tasks: (() => Promise<unknown>)[]): Promise<void> {
  if (tasks.length === 0) return;
  const queue = new PQueue({ concurrency: WRITES_AT_ONCE });
  const failure = (await Promise.allSettled(tasks.map((task) => queue.add(task)))).find(
    ({ status }) => status === 'rejected',
  );
  if (failure?.status === 'rejected') throw failure.reason;
}

/** One share's writes to its cluster. Each holds only while the object is still this share's, and feeds the cache. */
export class Writer {
  constructor(
    readonly target: Target,
    readonly prefix: string,
    readonly stamps: Record<string, string>,
    /** Remembers across passes which objects should exist, to tell a repair from a first creation. */
    private readonly memory: { expected: Set<string>; events: Events },
  ) {}

  /** Creates the object unless it is cached. It is made by a function, because most passes find it there. */
  async ensure<T extends KubeObject>(
    informer: Informer<T>,
    name: string,
    make: () => Omit<T, 'metadata'> & { metadata?: Partial<T['metadata']> },
  ): Promise<T> {
    const key = describe(informer.type, { name });
    const cached = this.get(informer, name);
    const object = cached ?? (await this.create(informer, name, make()));
    if (!cached && this.memory.expected.has(key)) this.repaired(`Recreated ${key}, which someone had deleted`);
    this.memory.expected.add(key);
    if (!object.metadata.annotations?.[ANNOTATION.owner]) throw new Error(`${key} exists and is not ours`);
    return object;
  }

  get<T extends KubeObject>(informer: Informer<T>, name: string): T | undefined {
    return informer.get({ name, namespace: this.target.namespace });
  }

  async create<T extends KubeObject>(
    informer: Informer<T>,
    name: string,
    body: Omit<T, 'metadata'> & { metadata?: Partial<T['metadata']> },
  ): Promise<T> {
    const { client, namespace } = this.target;
    const labels = { ...body.metadata?.labels, ...MANAGED_BY, [LABEL.share]: this.prefix };
    const metadata = { name, namespace, labels, annotations: { ...body.metadata?.annotations, ...this.stamps } };
    try {
      return informer.remember(await client.create(informer.type, { ...body, metadata } as unknown as T));
    } catch (error) {
      const existing = hasStatus(error, 409) ? await client.get(informer.type, metadata) : undefined;
      if (!existing) throw error;
      if (!existing.metadata.annotations?.[ANNOTATION.owner])
        throw new Error(`${describe(informer.type, metadata)} exists and is not ours`, { cause: error });
      // Either the cache is behind, or someone took off the labels by which we watch.
      if (Object.entries(labels).some(([key, value]) => existing.metadata.labels?.[key] !== value)) {
        await this.patch(informer, existing, { metadata: { labels } });
      }
      throw error;
    }
  }

  /** A merge patch that holds only for the version that was read. */
  async patch<T extends KubeObject>(
    informer: Informer<T>,
    object: T,
    patch: { metadata?: object; [field: string]: unknown },
  ): Promise<T> {
    const metadata = { ...patch.metadata, resourceVersion: object.metadata.resourceVersion };
    return informer.remember(
      await this.target.client.patch(informer.type, object.metadata, { ...patch, metadata }).catch(asLostRace),
    );
  }

  /** For objects whose version moves on with every change of status. */
  async set<T extends KubeObject>(informer: Informer<T>, { metadata }: T, values: Pointers): Promise<T> {
    const expect = { '/metadata/uid': metadata.uid, [pointerTo(ANNOTATION.owner)]: this.stamps[ANNOTATION.owner] };
    return informer.remember(
      await this.target.client.set(informer.type, metadata, { expect, values }).catch(asLostRace),
    );
  }

  async delete<T extends KubeObject>(informer: Informer<T>, object: T): Promise<void> {
    const { name, uid, resourceVersion } = object.metadata;
    if (isDeleting(object)) return;
    await this.target.client.delete(informer.type, object.metadata, { preconditions: { uid, resourceVersion } });
    this.memory.expected.delete(describe(informer.type, { name }));
  }

  repaired(message: string): void {
    this.memory.events.warn('DriftRepaired', message);
  }
}

/** An object that went while we were deciding calls for a new look, like any other change. */
function asLostRace(error: unknown): never {
  throw hasStatus(error, 404) ? new KubeError(409, 'it is gone') : error;
}
