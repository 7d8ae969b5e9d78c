import { type DeleteOptions, describe } from '../provider/kube/client';
import { type Event, events, type KubeObject, type ObjectRef, type ResourceType } from '../provider/kube/objects';
import { isOfType, type Manifest } from './clusters/kinds';
import { type Condition, conditionOf, conditionsOf } from './clusters/manifests';
import { eventually } from './clusters/wait';
import type { ControlPlane } from './control-plane';
import { type Claim, type Composite, machineryOf, type Reference, RESOURCE_KEY } from './crossplane/api';

/** One object in a control plane, as an administrator sees it. */
export class Handle<T extends KubeObject = Manifest> {
  constructor(
    private readonly plane: ControlPlane,
    readonly type: ResourceType<T>,
    readonly ref: ObjectRef,
  ) {}

  get name(): string {
    return this.ref.name;
  }

  /** Undefined if it does not exist. */
  find(): Promise<T | undefined> {
    return this.plane.client.get(this.type, this.ref);
  }

  async get(): Promise<T> {
    const object = await this.find();
    if (!object) throw new Error(`${describe(this.type, this.ref)} does not exist`);
    return object;
  }

  /** A server-side apply: what an earlier `apply` set and this one leaves out is removed. */
  apply({ metadata, ...body }: { metadata?: object; [field: string]: unknown }): Promise<T> {
    return this.plane.client.apply(this.type, { ...body, metadata: { ...metadata, ...this.ref } } as T, 'sandbox');
  }

  /** A merge patch: `null` removes a field, and a list is replaced whole. */
  patch(body: object, subresource?: string): Promise<T> {
    return this.plane.client.patch(this.type, this.ref, body, subresource);
  }

  annotate(annotations: Record<string, string | null>): Promise<T> {
    return this.patch({ metadata: { annotations } });
  }

  /** Asks for deletion. `gone` waits for it. */
  delete(options?: DeleteOptions): Promise<void> {
    return this.plane.client.delete(this.type, this.ref, options);
  }

  async gone(timeoutMs?: number): Promise<void> {
    await eventually(
      async () => {
        const object = await this.find();
        if (object) throw new Error(`still there: ${summaryOf(object)}`);
      },
      { timeoutMs },
    );
  }

  async condition(type: string): Promise<Condition | undefined> {
    return conditionOf(await this.get(), type);
  }

  /** Waits until a condition has this status, and returns it. */
  reaches(type: string, status = 'True', timeoutMs?: number): Promise<Condition> {
    return eventually(
      async () => {
        const object = await this.get();
        const condition = conditionOf(object, type);
        if (condition?.status !== status) throw new Error(`${type} is not ${status}: ${summaryOf(object)}`);
        return condition;
      },
      { timeoutMs },
    );
  }

  async ready(timeoutMs?: number): Promise<T> {
    await this.reaches('Ready', 'True', timeoutMs);
    return this.get();
  }

  /** Its events, which outlast it. */
  async events(): Promise<Event[]> {
    const { name, namespace } = this.ref;
    const fieldSelector = `involvedObject.name=${name},involvedObject.kind=${this.type.kind},involvedObject.namespace=${namespace ?? ''}`;
    return (await this.plane.client.list(events, { fieldSelector })).items;
  }

  /** A claim's composite, once it is bound. A composite is its own. */
  async composite(): Promise<Handle> {
    if (this.plane.types.some((type) => type.claim && isOfType(type, this.type))) {
      return this.#follow(
        await eventually(async () => ((await this.get()) as KubeObject as Claim).spec.resourceRef ?? false),
      );
    }
    return new Handle(this.plane, this.type as ResourceType as ResourceType<Manifest>, this.ref);
  }

  /** What a claim or composite is made of now, by key. */
  async composed(): Promise<Record<string, Manifest>> {
    const composite = (await (await this.composite()).find()) as Composite | undefined;
    const references = (composite && machineryOf(composite).resourceRefs) ?? [];
    const found = await Promise.all(
      references.map(async (reference) =>
        (await this.#follow({ namespace: composite?.metadata.namespace, ...reference })).find(),
      ),
    );
    return Object.fromEntries(
      found.flatMap((object) => (object ? [[object.metadata.annotations?.[RESOURCE_KEY] ?? '', object]] : [])),
    );
  }

  /** One composed resource, once it exists. */
  child(key: string): Promise<Handle> {
    return eventually(async () => {
      const { apiVersion = '', kind = '', metadata } = (await this.composed())[key] ?? {};
      if (!metadata) throw new Error(`${describe(this.type, this.ref)} has no composed resource "${key}"`);
      return this.#follow({ apiVersion, kind, ...metadata });
    });
  }

  async #follow({ name, namespace, ...type }: Reference): Promise<Handle> {
    return new Handle(this.plane, await this.plane.discovery.typeOf(type), { name, namespace });
  }
}

/** One line: the object, whether it is being deleted, and its conditions. */
export function summaryOf(object: KubeObject): string {
  const { name, deletionTimestamp, finalizers = [] } = object.metadata;
  const conditions = conditionsOf(object).map(({ type, status, reason, message }) =>
    status === 'True' && !message ? type : `${type}=${status} (${[reason, message].filter(Boolean).join(': ')})`,
  );
  const deleting = deletionTimestamp ? [`deleting, held by ${finalizers.join(' and ')}`] : [];
  return `${object.kind}/${name} ${[...deleting, ...conditions].join('; ')}`.trimEnd();
}
