import { type Certificate, createCertificate } from '../clusters/certificate';
import type { Cluster } from '../clusters/cluster';
import { conditionOf, conditionsOf } from '../clusters/manifests';
import { eventually } from '../clusters/wait';
import type { Workspace } from '../clusters/workspace';
import { type Core, definitions } from './api';
import { type FunctionHandler, serveFunction } from './functions';
import { RealCore, type Release } from './real';
import { StandIn } from './stand-in/stand-in';

/** Crossplane in one cluster: the real core if a release is given, and the stand-in otherwise. */
export class Crossplane {
  readonly #functions = new Set<string>();
  readonly #servers: { stop: () => void }[] = [];

  private constructor(
    private readonly cluster: Cluster,
    private readonly core: Core,
    readonly certificate: Certificate,
    /** What a function process takes as `TLS_SERVER_CERTS_DIR`. */
    readonly tlsFolder: string,
    /** False on 1.20. */
    readonly namespacedComposites: boolean,
  ) {}

  static async start(cluster: Cluster, workspace: Workspace, release?: Release): Promise<Crossplane> {
    const certificate = await createCertificate();
    const tlsFolder = workspace.writeCertificate(`${cluster.name}-function-tls`, certificate);
    const core = release
      ? await RealCore.start(release, cluster, workspace, tlsFolder)
      : await StandIn.start(cluster.client, certificate);
    return new Crossplane(cluster, core, certificate, tlsFolder, release?.namespacedComposites ?? true);
  }

  hasFunction(name: string): boolean {
    return this.#functions.has(name);
  }

  /** Makes a function callable by name: a handler in this process, or the host and port of one that is running. */
  async registerFunction(name: string, implementation: FunctionHandler | string): Promise<void> {
    this.#functions.add(name);
    if (typeof implementation === 'string') return this.core.routeFunction(name, implementation);
    const server = await serveFunction(implementation, this.certificate);
    this.#servers.push(server);
    await this.core.routeFunction(name, server.address);
  }

  /** Waits until an XRD's composites, and its claims if it has any, are served. */
  async served(name: string): Promise<void> {
    await eventually(async () => {
      const definition = await this.cluster.client.get(definitions, { name });
      const needed = definition?.spec.claimNames ? ['Established', 'Offered'] : ['Established'];
      if (needed.every((type) => conditionOf(definition, type)?.status === 'True')) return;
      const why = conditionsOf(definition).flatMap(({ message }) => message ?? []);
      throw new Error([`Crossplane does not serve "${name}"`, ...why].join(': '));
    });
  }

  log(): string {
    return this.core.log();
  }

  async stop(): Promise<void> {
    await this.core.stop();
    for (const server of this.#servers) server.stop();
  }
}
