import { randomUUID } from 'node:crypto';
import { SCOPES } from '../../apis/names';
import type { KubeClient } from '../provider/kube/client';
import type { Progress } from './clusters/binaries';
import type { Cluster } from './clusters/cluster';
import type { Manifest } from './clusters/kinds';
import { Discovery, installCrds, readManifests, type ServedType } from './clusters/manifests';
import { LOOPBACK } from './clusters/ports';
import { eventually } from './clusters/wait';
import type { Workspace } from './clusters/workspace';
import { type Composition, compositions, CROSSPLANE_NAMESPACE, type Definition, definitions } from './crossplane/api';
import { Crossplane } from './crossplane/crossplane';
import type { Release } from './crossplane/real';
import { packagePath } from './package-root';
import { Program, type Settings } from './program';
import { grantProviderRights, PROVIDER_IDENTITY } from './rbac';

export interface ControlPlaneOptions {
  /** Whether Crossplane and the function run. Managed resources need neither. Default: true. */
  crossplane?: boolean;
  /** With `false`, the provider is prepared but left for the caller to start. */
  provider?: Settings | false;
  /** Whether the provider may get, list and watch CRDs, as `safe-start` lets it on Crossplane 2. Default: false. */
  readCrds?: boolean;
  /** Further XRDs and Compositions. Installing them now is quicker than `install` afterwards. */
  manifests?: Manifest[];
  /** The bundle's entry point. Default: this package's `dist/tfagents.js`. */
  executable?: string;
  progress?: Progress;
}

/** A cluster with the product installed. */
export class ControlPlane {
  readonly discovery: Discovery;
  /** The provider's replicas. */
  readonly providers: Program[] = [];
  /** The provider's kinds, and the claims and composites of each XRD. Owners come before what they own. */
  readonly types: (ServedType & { claim?: boolean })[] = [];
  #crossplane: { core: Crossplane; function: Program; address: string } | undefined;
  #providerToken = '';

  constructor(
    readonly cluster: Cluster,
    private readonly workspace: Workspace,
    private readonly options: ControlPlaneOptions,
  ) {
    this.discovery = new Discovery(cluster.client);
  }

  get name(): string {
    return this.cluster.name;
  }

  get client(): KubeClient {
    return this.cluster.client;
  }

  /** The first replica. */
  get provider(): Program {
    return this.providers[0] ?? this.#lacks('provider');
  }

  get crossplane(): Crossplane {
    return this.#crossplane?.core ?? this.#lacks('Crossplane');
  }

  get function(): Program {
    return this.#crossplane?.function ?? this.#lacks('function');
  }

  /** The provider's replicas, and the function if there is one. */
  get programs(): Program[] {
    return [...this.providers, ...(this.#crossplane ? [this.#crossplane.function] : [])];
  }

  async start(release: Release | undefined): Promise<void> {
    const { crossplane = true, provider = {}, readCrds = false, progress } = this.options;
    const ownCrds = readManifests(packagePath('package', 'crds'));
    await this.cluster.createNamespace(CROSSPLANE_NAMESPACE);
    await Promise.all([installCrds(this.client, ownCrds), grantProviderRights(this.cluster, ownCrds, readCrds)]);
    this.#providerToken = await this.cluster.serviceAccountToken(PROVIDER_IDENTITY);
    // Configs go last, since everything else uses them.
    const isConfig = ({ metadata }: Manifest): number => Number(metadata.name.includes('providerconfig'));
    for (const { spec } of ownCrds.toSorted((a, b) => isConfig(a) - isConfig(b))) {
      const served = spec as Definition['spec'];
      this.types.push(await this.#discover(served, served.names.kind));
    }

    if (crossplane) {
      progress?.(`Starting ${release ? 'Crossplane' : 'a stand-in for Crossplane'} and the function in ${this.name}`);
      await this.#startCrossplane(release);
    }
    if (provider) progress?.(`Starting the provider in ${this.name}`);
    await Promise.all([this.cluster.startControllers(), this.addProvider(provider)]);
  }

  /** The provider's own identity. To put a Link in its way, pass that Link's URL. */
  providerKubeconfig(server?: string): string {
    return this.cluster.kubeconfig({ token: this.#providerToken, server });
  }

  /** Starts another replica, or with `false` only prepares it. Replicas need the flag `--leader-election`. */
  async addProvider(settings: Settings | false = {}): Promise<Program> {
    const name = `${this.name}-provider-${randomUUID().slice(0, 5)}`;
    const replica = await Program.prepare(
      this.workspace,
      { name, executable: this.#executable, args: ['provider'], env: { POD_NAMESPACE: CROSSPLANE_NAMESPACE } },
      { kubeconfig: this.providerKubeconfig() },
    );
    this.providers.push(replica);
    if (settings) await replica.start(settings);
    return replica;
  }

  /**
   * Installs XRDs and Compositions, and waits until they work. A function that a Composition names is taken to be ours,
   * unless it is registered with `crossplane.registerFunction`.
   */
  async install(manifests: Manifest[]): Promise<void> {
    await this.#install(manifests);
    if (manifests.some(({ kind }) => kind === definitions.kind)) await this.cluster.startControllers();
  }

  async stop(): Promise<void> {
    await Promise.all([this.#crossplane?.core.stop(), ...this.programs.map((program) => program.kill())]);
  }

  get #executable(): string {
    return this.options.executable ?? packagePath('dist', 'tfagents.js');
  }

  async #startCrossplane(release: Release | undefined): Promise<void> {
    const core = await Crossplane.start(this.cluster, this.workspace, release);
    const address = `${LOOPBACK}:${await this.workspace.port()}`;
    const program = await Program.prepare(this.workspace, {
      name: `${this.name}-function`,
      executable: this.#executable,
      args: ['function', `--address=${address}`],
      env: { TLS_SERVER_CERTS_DIR: core.tlsFolder },
    });
    this.#crossplane = { core, function: program, address };
    const flavours = SCOPES.filter((scope) => scope === 'cluster' || core.namespacedComposites);
    const own = flavours.flatMap((flavour) =>
      ['definition.yaml', 'composition.yaml'].flatMap((file) => readManifests(packagePath('apis', flavour, file))),
    );
    await Promise.all([program.start(), this.#install([...own, ...(this.options.manifests ?? [])])]);
  }

  async #install(manifests: Manifest[]): Promise<void> {
    const { core, address } = this.#crossplane ?? this.#lacks('Crossplane');
    const ofKind = <T>(kind: string): T[] => manifests.filter((manifest) => manifest.kind === kind) as T[];
    // Functions come first: Crossplane 2 refuses a pipeline whose functions it does not know.
    for (const { functionRef } of ofKind<Composition>(compositions.kind).flatMap(({ spec }) => spec.pipeline ?? [])) {
      if (!core.hasFunction(functionRef.name)) await core.registerFunction(functionRef.name, address);
    }
    for (const manifest of manifests)
      await this.client.apply(await this.discovery.typeOf(manifest), manifest, 'sandbox');
    for (const { metadata, spec } of ofKind<Definition>(definitions.kind)) {
      await core.served(metadata.name);
      this.types.unshift(await this.#discover(spec, spec.names.kind));
      if (spec.claimNames) this.types.unshift({ ...(await this.#discover(spec, spec.claimNames.kind)), claim: true });
    }
  }

  /** A kind reaches discovery a moment after its CRD is established. */
  #discover({ group, versions }: Definition['spec'], kind: string): Promise<ServedType> {
    const version = versions.find(({ served }) => served)?.name;
    return eventually(() => this.discovery.typeOf({ apiVersion: `${group}/${version}`, kind }));
  }

  #lacks(part: string): never {
    throw new Error(`the control plane "${this.name}" has no ${part}`);
  }
}
