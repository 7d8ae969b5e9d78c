import type { ClusterConfig } from '../../apis/provider-config';
import { PROVIDER_ACCOUNT } from '../provider/clusters/access';
import { type KubeClient, pathOf } from '../provider/kube/client';
import {
  deployments,
  disruptionBudgets,
  jobs,
  type KubeObject,
  type Pod,
  pods,
  type ResourceType,
  secrets,
} from '../provider/kube/objects';
import { resourceType, serviceAccounts } from './clusters/kinds';
import { Link } from './clusters/link';
import type { Nodes } from './nodes/nodes';
import type { NodeSettings } from './nodes/settings';
import { grantTargetRights, PROVIDER_IDENTITY } from './rbac';
import type { Target } from './sandbox';

const WORKLOAD_TYPES = [deployments, resourceType('apps/v1', 'ReplicaSet'), jobs, pods, disruptionBudgets, secrets];

export interface RegionOptions {
  /** The sandbox's target cluster that holds it. Default: the one of the same name, else the first. */
  target?: string;
  /** The control plane that runs it, which makes it a `peer` in the others. Default: all of them run it. */
  controlPlane?: string;
  /** Default: one of its own. */
  namespace?: string;
  nodes?: Partial<NodeSettings>;
  /** Laid over its entry in the config. */
  config?: Partial<ClusterConfig>;
}

/** What a config calls a cluster: one namespace of an API server, which the provider reaches through its own Link. */
export class Region {
  #token = '';

  private constructor(
    readonly name: string,
    readonly namespace: string,
    readonly link: Link,
    readonly options: RegionOptions,
    private readonly target: Target,
  ) {}

  static async start(name: string, namespace: string, target: Target, options: RegionOptions): Promise<Region> {
    const { cluster, nodes } = target;
    nodes.configure(options.nodes ?? {}, namespace);
    await cluster.createNamespace(namespace);
    const account = { namespace, name: PROVIDER_ACCOUNT };
    const injected = options.config?.credentials?.source === 'InjectedIdentity';
    await grantTargetRights(cluster, namespace, injected ? PROVIDER_IDENTITY : account);
    const token = await cluster.serviceAccountToken(account);
    const region = new Region(name, namespace, await Link.start(cluster.url), options, target);
    region.#token = token;
    return region;
  }

  /** An administrator's client, which does not pass through the Link. */
  get client(): KubeClient {
    return this.target.cluster.client;
  }

  get nodes(): Nodes {
    return this.target.nodes;
  }

  /** The provider's ServiceAccount token here. */
  get token(): string {
    return this.#token;
  }

  /** What the provider is given. */
  get kubeconfig(): string {
    return this.target.cluster.kubeconfig({ token: this.#token, server: this.link.url });
  }

  /** Ends the token and makes another. The API server honours the old one for up to ten more seconds. */
  async replaceToken(): Promise<void> {
    const account = { namespace: this.namespace, name: PROVIDER_ACCOUNT };
    await this.client.delete(serviceAccounts, account);
    this.#token = await this.target.cluster.serviceAccountToken(account);
  }

  async list<T extends KubeObject>(type: ResourceType<T>): Promise<T[]> {
    return (await this.client.list(type, { namespace: this.namespace })).items;
  }

  /** The Pods in which something runs or is about to, draining ones included. It costs no request. */
  pods(): Pod[] {
    return this.nodes.pods(this.namespace).flatMap((pod) => (pod.ended ? [] : [pod.object]));
  }

  configure(changes: Partial<NodeSettings>): void {
    this.nodes.configure(changes, this.namespace);
  }

  /** The whole region goes: its agents die without a word, and its API server falls silent or refuses. */
  async lose(apiServer: 'silent' | 'refusing' = 'silent'): Promise<void> {
    this.nodes.goDark(this.namespace);
    if (apiServer === 'silent') await this.link.blackHole();
    else this.link.cut();
  }

  async restore(): Promise<void> {
    this.nodes.comeBack(this.namespace);
    await this.link.restore();
  }

  /** Empties the namespace but keeps it: deleting one makes the controller manager sweep every kind, twice. */
  async stop(): Promise<void> {
    this.link.stop();
    const body = { gracePeriodSeconds: 0, propagationPolicy: 'Background' };
    for (const type of WORKLOAD_TYPES) {
      await this.client.request('DELETE', pathOf(type, { namespace: this.namespace }), { body });
    }
    this.nodes.reset(this.namespace);
  }
}
