import { CLAIM_NAMESPACE, FLEET_GROUPS, GROUPS, type Scope, VERSION } from '../../apis/names';
import type { ClusterConfig, ProviderConfigSpec, SecretKeyRef } from '../../apis/provider-config';
import { absentAs } from '../provider/kube/client';
import { encodeSecretData, type Event, events, keyOf, type Secret, secrets } from '../provider/kube/objects';
import { type Manifest, resourceType } from './clusters/kinds';
import { eventually } from './clusters/wait';
import type { ControlPlane } from './control-plane';
import { CROSSPLANE_NAMESPACE } from './crossplane/api';
import { Handle } from './handle';
import type { Simulator } from './hcp/simulator';
import type { Region } from './region';

export type ConfigKind = 'ProviderConfig' | 'ClusterProviderConfig';
export type ManagedKind = 'AgentPool' | 'AgentToken' | 'AgentDeployment';

export interface Placement {
  /** For a fleet, `cluster` means a claim. Default: `cluster`. */
  scope?: Scope;
  /** Which config a namespaced object uses. Default: `ClusterProviderConfig`. */
  configKind?: ConfigKind;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** What all of a scenario's control planes have in common. */
export interface Setting {
  /** Of its namespace and its configs. */
  name: string;
  hcp: Simulator;
  regions: ReadonlyMap<string, Region>;
  /** Laid over each config's spec. */
  config: Partial<ProviderConfigSpec>;
}

/** One scenario's share of one control plane: a namespace, credentials, configs and whatever uses them. */
export class Tenant {
  /** The cluster-scoped ProviderConfig. */
  readonly config: Handle;
  readonly #namespacedConfigs = new Map<ConfigKind, Promise<Handle>>();
  readonly #applied = new Set<string>();

  constructor(
    readonly plane: ControlPlane,
    protected readonly setting: Setting,
  ) {
    const type = resourceType(`${GROUPS.cluster}/${VERSION}`, 'ProviderConfig');
    this.config = new Handle(plane, type, { name: setting.name });
  }

  get namespace(): string {
    return this.setting.name;
  }

  async setUp(): Promise<void> {
    await this.plane.cluster.createNamespace(this.namespace);
    await this.#applyConfig(this.config);
  }

  /** Applies an AgentFleet that uses this scenario's config. Applying it again replaces its spec. */
  async fleet(name: string, spec: object = {}, placement: Placement = {}): Promise<Handle> {
    return this.#applyUser(FLEET_GROUPS, 'AgentFleet', name, spec, placement);
  }

  /** Likewise a managed resource. A cluster-scoped one's name gains the scenario's as a prefix: use the handle's. */
  async managed(kind: ManagedKind, name: string, spec: object, placement: Placement = {}): Promise<Handle> {
    const unique = placement.scope === 'namespaced' ? name : `${this.namespace}-${name}`;
    return this.#applyUser(GROUPS, kind, unique, spec, placement);
  }

  /** Applies anything, as it is. A namespaced object with no namespace goes into this scenario's. */
  async apply(manifest: Manifest): Promise<Handle> {
    const type = await this.plane.discovery.typeOf(manifest);
    const { name, namespace = this.namespace } = manifest.metadata;
    const handle = new Handle(this.plane, type, { name, namespace: type.namespaced ? namespace : undefined });
    this.#applied.add(`${type.apiVersion} ${type.kind} ${keyOf(handle.ref)}`);
    await handle.apply(manifest);
    return handle;
  }

  /** One of the configs that namespaced objects use. It is made when first asked for. */
  namespacedConfig(kind: ConfigKind = 'ClusterProviderConfig'): Promise<Handle> {
    const type = resourceType(`${GROUPS.namespaced}/${VERSION}`, kind);
    const ref = { name: this.setting.name, namespace: kind === 'ProviderConfig' ? this.namespace : undefined };
    const config = this.#namespacedConfigs.get(kind) ?? this.#applyConfig(new Handle(this.plane, type, ref));
    this.#namespacedConfigs.set(kind, config);
    return config;
  }

  /** Merges `changes` into one cluster's entry in a config. */
  async patchCluster(name: string, changes: Partial<ClusterConfig>, config = this.config): Promise<void> {
    const { clusters = [] } = (await config.get()).spec as ProviderConfigSpec;
    if (!clusters.some((cluster) => cluster.name === name)) throw new Error(`the config has no cluster "${name}"`);
    await config.patch({
      spec: { clusters: clusters.map((each) => (each.name === name ? { ...each, ...changes } : each)) },
    });
  }

  /** By default in the scenario's namespace. */
  secret(name: string, namespace = this.namespace): Handle<Secret> {
    return new Handle(this.plane, secrets, { name, namespace });
  }

  /** Where a config finds the API token, under the key `token`. */
  apiTokenSecret(config = this.config): Handle<Secret> {
    return this.#configSecret('hcp', config);
  }

  /** Where a config finds a cluster's kubeconfig, under the key `kubeconfig`. */
  kubeconfigSecret(cluster: string, config = this.config): Handle<Secret> {
    return this.#configSecret(`cluster-${cluster}`, config);
  }

  async setApiToken(token: string, config = this.config): Promise<SecretKeyRef> {
    return write(this.apiTokenSecret(config), 'token', token);
  }

  async setKubeconfig(cluster: string, kubeconfig: string, config = this.config): Promise<SecretKeyRef> {
    return write(this.kubeconfigSecret(cluster, config), 'kubeconfig', kubeconfig);
  }

  /** Its claims, composites, managed resources and configs, owners first. */
  async objects(): Promise<Manifest[]> {
    const { client, types } = this.plane;
    const lists = types.map((type) => client.list(type));
    return (await Promise.all(lists)).flatMap(({ items }) => items).filter((object) => this.#owns(object));
  }

  /** The events of those objects, also of ones that are gone. */
  async events(): Promise<Event[]> {
    const { client } = this.plane;
    const own = await client.list(events, { namespace: this.namespace });
    // The events of cluster-scoped objects all land in one namespace.
    const shared = await client.list(events, { namespace: 'default' });
    const names = new Set((await this.objects()).map(({ metadata }) => metadata.name));
    const isOurs = ({ involvedObject: { name = '' } }: Event): boolean =>
      names.has(name) || name.startsWith(`${this.namespace}-`);
    return [...own.items, ...shared.items.filter(isOurs)];
  }

  /** Removes every object by force, so that it works whatever state the provider is in. */
  async tearDown(): Promise<void> {
    const { client, discovery } = this.plane;
    // A reconcile that is under way can make one more child, so only two empty lists in a row count.
    let emptyLists = 0;
    await eventually(async () => {
      const objects = await this.objects();
      for (const object of objects) {
        const type = await discovery.typeOf(object);
        await client.delete(type, object.metadata);
        await client.patch(type, object.metadata, { metadata: { finalizers: null } }).catch(absentAs(undefined));
      }
      emptyLists = objects.length === 0 ? emptyLists + 1 : 0;
      return emptyLists === 2;
    });
  }

  #owns({ apiVersion, kind, metadata, spec }: Manifest): boolean {
    const { name } = this.setting;
    const config = (spec as { providerConfigRef?: { name?: string } } | undefined)?.providerConfigRef?.name;
    return (
      [metadata.name, metadata.namespace, metadata.labels?.[CLAIM_NAMESPACE], config].includes(name) ||
      this.#applied.has(`${apiVersion} ${kind} ${keyOf(metadata)}`)
    );
  }

  async #applyUser(
    groups: Record<Scope, string>,
    kind: string,
    name: string,
    spec: object,
    placement: Placement,
  ): Promise<Handle> {
    const { scope = 'cluster', configKind = 'ClusterProviderConfig', labels, annotations } = placement;
    if (scope === 'namespaced') await this.namespacedConfig(configKind);
    const providerConfigRef = { name: this.setting.name, ...(scope === 'namespaced' && { kind: configKind }) };
    const apiVersion = `${groups[scope]}/${VERSION}`;
    return this.apply({
      apiVersion,
      kind,
      metadata: { name, labels, annotations },
      spec: { providerConfigRef, ...spec },
    });
  }

  /** A namespaced config may read only its own namespace. The others' Secrets must survive that namespace. */
  #configSecret(suffix: string, config: Handle): Handle<Secret> {
    return this.secret(`${this.setting.name}-${suffix}`, config.ref.namespace ?? CROSSPLANE_NAMESPACE);
  }

  async #applyConfig(config: Handle): Promise<Handle> {
    const { hcp, regions, config: overrides } = this.setting;
    const entry = async ({ name, namespace, kubeconfig, options }: Region): Promise<ClusterConfig> => {
      if ((options.controlPlane ?? this.plane.name) !== this.plane.name) return { name, namespace, peer: true };
      const secretRef = await this.setKubeconfig(name, kubeconfig, config);
      return { name, namespace, credentials: { source: 'Secret', secretRef }, ...options.config };
    };
    const spec = {
      address: hcp.address,
      organization: hcp.organization,
      credentials: { source: 'Secret', secretRef: await this.setApiToken(hcp.apiToken, config) },
      clusters: await Promise.all([...regions.values()].map(entry)),
    };
    // An override of `undefined` must not bring back the default address, which is the live service.
    await config.apply({ spec: { ...spec, ...overrides, address: overrides.address ?? spec.address } });
    return config;
  }
}

async function write(secret: Handle<Secret>, key: string, value: string): Promise<SecretKeyRef> {
  await secret.apply({ data: encodeSecretData({ [key]: value }) });
  return { ...secret.ref, key };
}
