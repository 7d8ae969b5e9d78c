import { EventEmitter } from 'node:events';
import PQueue from 'p-queue';
import type { KubeClient } from '../../provider/kube/client';
import { Informer } from '../../provider/kube/informer';
import {
  type ConfigMap,
  configMaps,
  type KubeObject,
  type Pod,
  pods,
  type Secret,
  secrets,
} from '../../provider/kube/objects';
import { resourceType } from '../clusters/kinds';
import { entry } from '../hcp/model/world';
import { DEFAULT_SETTINGS, type NodeSettings, WELL_KNOWN_LABELS } from './settings';
import { type Host, SimulatedPod } from './simulated-pod';

const CONCURRENT_WRITES = 8;
const nodeType = resourceType('v1', 'Node');

export interface NodesOptions extends Partial<NodeSettings> {
  cluster: string;
}

export interface NodeEvents {
  /** Anything about the Pod may have changed. */
  pod: [pod: SimulatedPod];
  secret: [secret: Secret];
  /** A write failed and will be tried again, as is usual while the API server is down. */
  writeFailed: [error: unknown];
}

/** One namespace's Pods. */
interface Tenant {
  /** By UID, oldest first. */
  pods: Map<string | undefined, SimulatedPod>;
  /** Those that take up capacity. */
  placed: Set<SimulatedPod>;
}

/**
 * The scheduler and kubelet of one real API server, as one node that runs simulated agents. That node sends no
 * heartbeats, so the controller manager must run without its node lifecycle controller.
 */
export class Nodes {
  readonly cluster: string;
  readonly nodeName: string;
  readonly events = new EventEmitter<NodeEvents>().setMaxListeners(0);

  readonly #defaults: NodeSettings;
  readonly #overrides = new Map<string, Partial<NodeSettings>>();
  readonly #tenants = new Map<string, Tenant>();
  readonly #queue = new PQueue({ concurrency: CONCURRENT_WRITES });
  readonly #secrets: Informer<Secret>;
  readonly #configMaps: Informer<ConfigMap>;
  readonly #pods: Informer<Pod>;
  #stopped = false;

  private constructor(
    readonly client: KubeClient,
    { cluster, ...settings }: NodesOptions,
  ) {
    this.cluster = cluster;
    this.nodeName = `${cluster}-node`;
    this.#defaults = { ...DEFAULT_SETTINGS, ...withoutUndefined(settings) };
    this.#secrets = new Informer(client, secrets, {
      index: namespaceOf,
      onChange: (secret) => {
        if (secret) this.events.emit('secret', secret);
        this.#onInput(secret);
      },
    });
    this.#configMaps = new Informer(client, configMaps, { onChange: (configMap) => this.#onInput(configMap) });
    this.#pods = new Informer(client, pods, { onChange: (current, previous) => this.#onPod(current, previous) });
  }

  /** `client` needs an administrator's rights, and stays the caller's to close. */
  static async start(client: KubeClient, options: NodesOptions): Promise<Nodes> {
    const nodes = new Nodes(client, options);
    try {
      await client.apply(nodeType, { metadata: { name: nodes.nodeName, labels: WELL_KNOWN_LABELS } }, 'sandbox');
      for (const informer of [nodes.#secrets, nodes.#configMaps, nodes.#pods]) {
        await informer.attempted;
        if (!informer.synced) throw new Error(`cannot watch ${informer.type.plural}`, { cause: informer.error });
      }
    } catch (error) {
      await nodes.stop();
      throw new Error(`cannot start the nodes of cluster "${options.cluster}"`, { cause: error });
    }
    return nodes;
  }

  /** Changes one namespace's settings or, with none named, the cluster's defaults. Existing Pods feel it at once. */
  configure(changes: Partial<NodeSettings>, namespace?: string): void {
    const unknown = Object.keys(changes).find((name) => !(name in DEFAULT_SETTINGS));
    if (unknown) throw new Error(`unknown node setting "${unknown}"`);
    const target = namespace === undefined ? this.#defaults : entry(this.#overrides, namespace, () => ({}));
    Object.assign(target, withoutUndefined(changes));
    for (const pod of this.pods(namespace)) pod.step();
  }

  /** Returns a namespace to the cluster's defaults. */
  reset(namespace: string): void {
    this.#overrides.delete(namespace);
    for (const pod of this.pods(namespace)) pod.step();
  }

  settings(namespace: string): NodeSettings {
    return { ...this.#defaults, ...this.#overrides.get(namespace) };
  }

  /** Agents die without a word, and their Pods look as they did until `comeBack`. */
  goDark(namespace?: string): void {
    this.configure({ dark: true }, namespace);
  }

  comeBack(namespace?: string): void {
    this.configure({ dark: false }, namespace);
  }

  /** Kills the node under a namespace's Pods, or under the named ones. Agents die without a word, and the Pods go. */
  async killNode(namespace?: string, podNames?: string[]): Promise<void> {
    const victims = this.pods(namespace).filter((pod) => pod.scheduled && (podNames?.includes(pod.name) ?? true));
    await Promise.all(victims.map((pod) => pod.loseNode()));
  }

  /** The Pods that exist, ended ones included. */
  pods(namespace?: string): SimulatedPod[] {
    const tenants = namespace === undefined ? [...this.#tenants.values()] : [this.#tenants.get(namespace)];
    return tenants.flatMap((tenant) => [...(tenant?.pods.values() ?? [])]);
  }

  secrets(namespace: string): Secret[] {
    return this.#secrets.indexed(namespace);
  }

  /** Ends every agent and leaves the Pods' objects as they are. */
  async stop(): Promise<void> {
    this.#stopped = true;
    for (const informer of [this.#secrets, this.#configMaps, this.#pods]) informer.stop();
    for (const pod of this.pods()) pod.discard({ cause: 'nodes stopped', injected: true });
    await this.#queue.onIdle();
  }

  #onPod(current: Pod | undefined, previous: Pod | undefined): void {
    if (this.#stopped) return;
    if (previous && previous.metadata.uid !== current?.metadata.uid) this.#onGone(previous);
    if (!current) return;
    const namespace = namespaceOf(current);
    const tenant = entry(this.#tenants, namespace, () => ({ pods: new Map(), placed: new Set<SimulatedPod>() }));
    const pod = entry(
      tenant.pods,
      current.metadata.uid,
      () => new SimulatedPod(current, this.#host(namespace, tenant)),
    );
    pod.object = current;
    pod.step();
  }

  #onGone(object: Pod): void {
    const tenant = this.#tenants.get(namespaceOf(object));
    const pod = tenant?.pods.get(object.metadata.uid);
    if (!tenant || !pod) return;
    pod.discard({ cause: 'Pod force-deleted', injected: false });
    tenant.pods.delete(object.metadata.uid);
    if (tenant.pods.size === 0) this.#tenants.delete(namespaceOf(object));
    this.#account(tenant, pod);
  }

  /** A Pod may have been waiting for this Secret or ConfigMap. */
  #onInput(object: KubeObject | undefined): void {
    if (object) for (const pod of this.pods(namespaceOf(object))) pod.step();
  }

  #host(namespace: string, tenant: Tenant): Host {
    return {
      client: this.client,
      queue: this.#queue,
      secrets: this.#secrets,
      configMaps: this.#configMaps,
      nodeName: this.nodeName,
      settings: () => this.settings(namespace),
      mayWrite: () => !this.settings(namespace).dark,
      onError: (error) => this.events.emit('writeFailed', error),
      whyUnschedulable: (pod) => whyUnschedulable(pod.object, tenant.placed.size, this.settings(namespace)),
      onStep: (pod) => this.#account(tenant, pod),
    };
  }

  #account(tenant: Tenant, pod: SimulatedPod): void {
    this.events.emit('pod', pod);
    if (pod.scheduled && !pod.ended) tenant.placed.add(pod);
    else if (tenant.placed.delete(pod)) {
      for (const waiting of tenant.pods.values()) if (!waiting.scheduled) waiting.step();
    }
  }
}

function whyUnschedulable(pod: Pod, placed: number, { nodeLabels, capacity }: NodeSettings): string | undefined {
  const labels: Record<string, string> = { ...WELL_KNOWN_LABELS, ...nodeLabels };
  if (Object.entries(pod.spec?.nodeSelector ?? {}).some(([key, value]) => labels[key] !== value)) {
    return "node(s) didn't match Pod's node affinity/selector";
  }
  return placed >= capacity ? 'Insufficient cpu' : undefined;
}

function namespaceOf(object: KubeObject): string {
  return object.metadata.namespace ?? '';
}

function withoutUndefined(settings: Partial<NodeSettings>): Partial<NodeSettings> {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}
