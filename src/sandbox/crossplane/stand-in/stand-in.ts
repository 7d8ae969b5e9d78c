import { messageOf } from '../../../observability/errors';
import type { KubeClient } from '../../../provider/kube/client';
import type { Informer } from '../../../provider/kube/informer';
import { keyOf, type KubeObject, type ObjectRef } from '../../../provider/kube/objects';
import type { Certificate } from '../../clusters/certificate';
import { isOfType, resourceType } from '../../clusters/kinds';
import { Discovery, installCrds } from '../../clusters/manifests';
import { type Claim, type Composite, type Core, type Definition, definitions, type Names } from '../api';
import { FunctionClient } from '../functions';
import { Cache } from './cache';
import { ClaimController } from './claims';
import { CompositeController } from './composites';
import { crdsFor, ownCrds } from './crds';
import { Queue } from './queue';
import { Recorder } from './recorder';
import type { Services } from './services';

/**
 * As much of Crossplane 2.3 as composing with functions takes. It has no packages, CompositionRevisions, required
 * resources, step credentials or connection Secrets of composites. Wherever else it differs, it is wrong.
 */
export class StandIn implements Core {
  readonly #services: Services;
  readonly #queue: Queue;
  readonly #lines: string[] = [];
  /** By XRD name. */
  readonly #served = new Map<string, { generation?: number; controllers: { stop: () => void }[] }>();

  private constructor(
    client: KubeClient,
    private readonly certificate: Certificate,
  ) {
    const cache = new Cache(client);
    const logError = (ref: ObjectRef, error: unknown): void => {
      this.#lines.push(`${new Date().toISOString()} ${keyOf(ref)}: ${messageOf(error)}\n`);
    };
    const [discovery, recorder] = [new Discovery(client), new Recorder(client)];
    this.#services = { client, cache, discovery, recorder, functions: new Map(), logError };
    this.#queue = new Queue((ref) => this.#reconcile(ref).then(() => undefined), logError);
    cache.on('change', ({ object }) => isOfType(object, definitions) && this.#queue.add(object.metadata));
  }

  static async start(client: KubeClient, certificate: Certificate): Promise<StandIn> {
    await installCrds(client, ownCrds);
    const standIn = new StandIn(client, certificate);
    await standIn.#services.cache.of(definitions);
    return standIn;
  }

  routeFunction(name: string, address: string): Promise<void> {
    const { functions } = this.#services;
    functions.get(name)?.close();
    functions.set(name, new FunctionClient(address, this.certificate));
    return Promise.resolve();
  }

  log(): string {
    return this.#lines.join('');
  }

  stop(): Promise<void> {
    this.#queue.stop();
    for (const name of this.#served.keys()) this.#stopServing(name);
    this.#services.cache.stop();
    for (const client of this.#services.functions.values()) client.close();
    return Promise.resolve();
  }

  async #reconcile({ name }: ObjectRef): Promise<void> {
    const { client, cache } = this.#services;
    const definition = (await cache.of(definitions)).get({ name });
    if (definition?.metadata.generation === this.#served.get(name)?.generation) return;
    this.#stopServing(name);
    if (!definition) return;

    const report = (types: string[], status: string, message?: string): Promise<unknown> =>
      client.patch(
        definitions,
        { name },
        { status: { conditions: types.map((type) => ({ type, status, message })) } },
        'status',
      );
    try {
      await this.#serve(definition);
    } catch (error) {
      await report(['Established'], 'False', messageOf(error));
      throw error;
    }
    await report(definition.spec.claimNames ? ['Established', 'Offered'] : ['Established'], 'True');
  }

  async #serve(definition: Definition): Promise<void> {
    const { client, cache } = this.#services;
    const { group, names, claimNames, versions } = definition.spec;
    await installCrds(client, crdsFor(definition));
    const apiVersion = `${group}/${versions.find(({ referenceable }) => referenceable)?.name}`;
    const watch = <T extends KubeObject>({ kind, plural }: Names): Promise<Informer<T>> =>
      cache.of(resourceType<T>(apiVersion, kind, plural));
    const [composites, claims] = await Promise.all([watch<Composite>(names), claimNames && watch<Claim>(claimNames)]);
    const controllers = [
      new CompositeController(this.#services, composites, definition),
      ...(claims ? [new ClaimController(this.#services, claims, composites)] : []),
    ];
    this.#served.set(definition.metadata.name, { generation: definition.metadata.generation, controllers });
  }

  #stopServing(name: string): void {
    for (const controller of this.#served.get(name)?.controllers ?? []) controller.stop();
    this.#served.delete(name);
  }
}
