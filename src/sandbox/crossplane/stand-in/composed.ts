import { createHash } from 'node:crypto';
import { CLAIM_NAME, CLAIM_NAMESPACE } from '../../../../apis/names';
import { absentAs, hasStatus } from '../../../provider/kube/client';
import { type KubeObject, type Metadata, type ObjectRef, secrets } from '../../../provider/kube/objects';
import type { Manifest } from '../../clusters/kinds';
import { type Composite, COMPOSITE_LABEL, machineryOf, type Reference, RESOURCE_KEY } from '../api';
import type { Json, Resource } from '../protocol';
import type { Services } from './services';

const MAX_NAME_LENGTH = 63;
const SUFFIX_LENGTH = 12;
const INHERITED_LABELS = [COMPOSITE_LABEL, CLAIM_NAME, CLAIM_NAMESPACE];

export type Observed = Record<string, Resource & { resource: Manifest }>;

export function controllerOf({ metadata }: KubeObject): NonNullable<Metadata['ownerReferences']>[number] | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** Reads, writes and deletes the resources that one composite is made of. */
export class Composed {
  /** By key, what was last applied and how the object looked afterwards. */
  readonly #applied = new Map<string, string>();

  constructor(private readonly services: Services) {}

  async observe(composite: Composite): Promise<Observed> {
    const { client, cache, discovery } = this.services;
    const observed: Observed = {};
    for (const reference of machineryOf(composite).resourceRefs ?? []) {
      const type = await discovery.typeOf(reference);
      const ref = { name: reference.name, namespace: composite.metadata.namespace ?? reference.namespace };
      const resource = (await cache.of(type)).get(ref) ?? (await client.get(type, ref));
      const key = resource?.metadata.annotations?.[RESOURCE_KEY];
      if (!resource || !key || (controllerOf(resource) ?? composite.metadata).uid !== composite.metadata.uid) continue;
      observed[key] = { resource, connectionDetails: await this.#connectionDetails(resource) };
    }
    return observed;
  }

  /** Adds the name, labels and owner that Crossplane gives a desired resource. */
  async render(composite: Composite, key: string, desired: Json, observed?: Manifest): Promise<Manifest> {
    const { apiVersion = '', kind = '', metadata: owner } = composite;
    const own = (desired.metadata ?? {}) as Partial<Metadata>;
    const { namespaced } = await this.services.discovery.typeOf(desired);
    if (owner.namespace && !namespaced) {
      throw new Error(`cannot apply cluster scoped composed resource "${key}" for a namespaced composite resource`);
    }
    const { name, namespace, generateName } = observed?.metadata ?? own;
    const prefix = generateName ?? (name ? undefined : `${owner.labels?.[COMPOSITE_LABEL]}-`);
    const inherited = Object.entries(owner.labels ?? {}).filter(([label]) => INHERITED_LABELS.includes(label));
    const reference = { apiVersion, kind, name: owner.name, uid: owner.uid ?? '' };
    return {
      ...desired,
      metadata: {
        ...own,
        name: name ?? childName(prefix ?? '', `${owner.uid}${key}`),
        generateName: prefix,
        namespace: namespaced ? (owner.namespace ?? namespace) : undefined,
        labels: { ...own.labels, ...Object.fromEntries(inherited) },
        annotations: { ...own.annotations, [RESOURCE_KEY]: key },
        ownerReferences: [...(own.ownerReferences ?? []), { ...reference, controller: true, blockOwnerDeletion: true }],
      },
    };
  }

  /** Returns the refusal if the resource is invalid, which does not stop the others. Any other failure throws. */
  async apply(composite: Composite, key: string, desired: Manifest, observed?: Manifest): Promise<Error | undefined> {
    // Crossplane applies every time. Skipping an apply that can change nothing spares the API server.
    if (observed && this.#applied.get(key) === fingerprint(desired, observed)) return undefined;
    const { client, cache, discovery } = this.services;
    const type = await discovery.typeOf(desired);
    const informer = await cache.of(type);
    const group = composite.apiVersion?.split('/')[0];
    const manager = `apiextensions.crossplane.io/composed/${sha256(`${composite.metadata.name}${composite.kind}.${group}`)}`;
    try {
      this.#applied.set(key, fingerprint(desired, informer.remember(await client.apply(type, desired, manager))));
      return undefined;
    } catch (cause) {
      const error = new Error(`cannot apply composed resource "${key}"`, { cause });
      if (hasStatus(cause, 422)) return error;
      throw error;
    }
  }

  async delete(resource: Manifest): Promise<void> {
    const { client, discovery } = this.services;
    const type = await discovery.typeOf(resource);
    const labels = Object.fromEntries(INHERITED_LABELS.map((label) => [label, null]));
    await client.patch(type, resource.metadata, { metadata: { labels } }).catch(absentAs(undefined));
    const preconditions = { uid: resource.metadata.uid };
    await client.delete(type, resource.metadata, { propagationPolicy: 'Foreground', preconditions });
  }

  async #connectionDetails({ metadata, spec }: Manifest): Promise<Resource['connectionDetails']> {
    const ref = (spec as { writeConnectionSecretToRef?: ObjectRef } | undefined)?.writeConnectionSecretToRef;
    if (!ref) return undefined;
    const secret = (await this.services.cache.of(secrets)).get({ namespace: metadata.namespace, ...ref });
    return Object.fromEntries(
      Object.entries(secret?.data ?? {}).map(([key, value]) => [key, Buffer.from(value, 'base64')]),
    );
  }
}

/** Sorted, so that the same resources always give the same list. */
export function referencesTo(resources: Manifest[], composite: Composite): Reference[] {
  const order = ({ apiVersion, kind, name, namespace }: Reference): string => `${apiVersion}${kind}${name}${namespace}`;
  return resources
    .map(({ apiVersion = '', kind = '', metadata: { name, namespace } }) => ({
      apiVersion,
      kind,
      name,
      ...(namespace && !composite.metadata.namespace && { namespace }),
    }))
    .sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

function childName(prefix: string, seed: string): string {
  const start = prefix.slice(0, MAX_NAME_LENGTH - SUFFIX_LENGTH - 1).replace(/-$/, '');
  return `${start}-${sha256(seed).slice(0, SUFFIX_LENGTH)}`;
}

function fingerprint(
  desired: Manifest,
  { status, metadata: { resourceVersion, ...metadata }, ...body }: Manifest,
): string {
  return sha256(JSON.stringify([desired, metadata, body]));
}

function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}
