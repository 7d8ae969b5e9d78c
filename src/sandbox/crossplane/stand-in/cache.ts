import { EventEmitter } from 'node:events';
import type { KubeClient } from '../../../provider/kube/client';
import { Informer } from '../../../provider/kube/informer';
import type { KubeObject, ResourceType } from '../../../provider/kube/objects';

export interface Change {
  object: KubeObject;
  /** False when the object was added or removed. */
  updated: boolean;
}

/** One informer for each kind that anybody has asked for, and one stream of all their changes. */
export class Cache extends EventEmitter<{ change: [Change] }> {
  readonly #informers = new Map<string, Informer<KubeObject>>();
  #stopped = false;

  constructor(private readonly client: KubeClient) {
    super();
    this.setMaxListeners(0);
  }

  async of<T extends KubeObject>(type: ResourceType<T>): Promise<Informer<T>> {
    if (this.#stopped) throw new Error('Crossplane has stopped');
    const key = `${type.apiVersion} ${type.kind}`;
    const informer =
      this.#informers.get(key) ??
      new Informer<KubeObject>(this.client, type, {
        onChange: (current, previous) => {
          const object = current ?? previous;
          if (object) this.emit('change', { object, updated: Boolean(current && previous) });
        },
      });
    this.#informers.set(key, informer);
    await informer.attempted;
    return informer as unknown as Informer<T>;
  }

  stop(): void {
    this.#stopped = true;
    for (const informer of this.#informers.values()) informer.stop();
  }
}
