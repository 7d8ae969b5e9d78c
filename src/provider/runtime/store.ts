import type { ManagedApi } from '../../../apis/managed';
import { GROUPS, type Scope, VERSION } from '../../../apis/names';
import { hasStatus, type KubeClient } from '../kube/client';
import { Informer } from '../kube/informer';
import { keyOf, type KubeObject, type ObjectRef, type ResourceType } from '../kube/objects';
import { type Managed, scopeOf, uidOf } from './managed';
import { parseSpec } from './parse';

export type Listener<T> = (current: T | undefined, previous: T | undefined) => void;

export function ourType<T extends KubeObject>(scope: Scope, kind: string): ResourceType<T> {
  return { apiVersion: `${GROUPS[scope]}/${VERSION}`, kind, plural: `${kind.toLowerCase()}s` };
}

/** A kind whose CRD is not installed yet has no objects. Its informer keeps trying, and starts when the CRD appears. */
export function isKnown({ synced, error }: Pick<Informer<KubeObject>, 'synced' | 'error'>): boolean {
  return synced || hasStatus(error, 404);
}

/** Every resource of one kind, in both scopes. Only a namespaced one has a slash in its key. */
export class Store<Parameters extends { fleetId?: string }, Observed extends object> {
  readonly informers: Record<Scope, Informer<Managed<Parameters, Observed>>>;
  readonly #byKey = new Map<string, Managed<Parameters, Observed>>();
  readonly #byUid = new Map<string, Managed<Parameters, Observed>>();
  readonly #listeners: Listener<Managed<Parameters, Observed>>[] = [];

  constructor(
    client: KubeClient,
    readonly api: ManagedApi<Parameters, Observed>,
  ) {
    const watch = (scope: Scope): Informer<Managed<Parameters, Observed>> =>
      new Informer<Managed<Parameters, Observed>>(client, ourType(scope, api.kind), {
        trim: (resource) => ({ ...resource, ...parseSpec(api.spec[scope], resource.spec) }),
        onChange: (current, previous) => {
          // An object that was replaced while the watch was down went first, for those who keep state by UID.
          if (current && previous && uidOf(current) !== uidOf(previous)) {
            this.#changed(undefined, previous);
            this.#changed(current, undefined);
          } else this.#changed(current, previous);
        },
      });
    this.informers = { cluster: watch('cluster'), namespaced: watch('namespaced') };
  }

  get size(): number {
    return this.#byKey.size;
  }

  listen(listener: Listener<Managed<Parameters, Observed>>): void {
    this.#listeners.push(listener);
  }

  get(key: string): Managed<Parameters, Observed> | undefined {
    return this.#byKey.get(key);
  }

  byUid(uid: string): Managed<Parameters, Observed> | undefined {
    return this.#byUid.get(uid);
  }

  /** The resource that `from` refers to. A reference never leaves its scope or namespace. */
  beside(from: KubeObject, { name }: ObjectRef): Managed<Parameters, Observed> | undefined {
    return this.get(keyOf({ namespace: from.metadata.namespace, name }));
  }

  all(): Managed<Parameters, Observed>[] {
    return [...this.#byKey.values()];
  }

  informerOf(resource: KubeObject): Informer<Managed<Parameters, Observed>> {
    return this.informers[scopeOf(resource)];
  }

  #changed(current?: Managed<Parameters, Observed>, previous?: Managed<Parameters, Observed>): void {
    if (current) {
      this.#byKey.set(keyOf(current.metadata), current);
      this.#byUid.set(uidOf(current), current);
    } else if (previous) {
      this.#byKey.delete(keyOf(previous.metadata));
      this.#byUid.delete(uidOf(previous));
    }
    for (const listener of this.#listeners) listener(current, previous);
  }
}
