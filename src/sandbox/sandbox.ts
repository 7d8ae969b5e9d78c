import type { Cluster } from './clusters/cluster';
import { Clusters } from './clusters/clusters';
import type { Workspace } from './clusters/workspace';
import { ControlPlane, type ControlPlaneOptions } from './control-plane';
import { findRelease, type Release } from './crossplane/real';
import { Nodes } from './nodes/nodes';
import type { NodeSettings } from './nodes/settings';

export interface SandboxOptions extends ControlPlaneOptions {
  /** The clusters in which the product is installed. Default: one, named `hub`. */
  controlPlanes?: string[];
  /** The clusters that can run Pods. A control plane may be one. Default: the first control plane alone. */
  targets?: string[];
  nodes?: Partial<NodeSettings>;
}

/** A cluster that can run Pods. */
export interface Target {
  cluster: Cluster;
  nodes: Nodes;
}

/** Local clusters with the product installed. Everything listens on loopback, and nothing outlives this process. */
export class Sandbox {
  readonly #clusters = new Map<string, Cluster>();
  readonly #controlPlanes = new Map<string, ControlPlane>();
  readonly #targets = new Map<string, Target>();

  private constructor(private readonly host: Clusters) {}

  static async start(options: SandboxOptions = {}): Promise<Sandbox> {
    const release = options.crossplane === false ? undefined : findRelease();
    const sandbox = new Sandbox(await Clusters.start(options.progress));
    try {
      await sandbox.#start(options, release);
      return sandbox;
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
  }

  /** Holds the kubeconfigs and logs, and runs any further process that must end with the sandbox. */
  get workspace(): Workspace {
    return this.host.workspace;
  }

  get clusters(): Cluster[] {
    return [...this.#clusters.values()];
  }

  get controlPlanes(): ControlPlane[] {
    return [...this.#controlPlanes.values()];
  }

  get targets(): Target[] {
    return [...this.#targets.values()];
  }

  /** By default the first. */
  controlPlane(name?: string): ControlPlane {
    return pick(this.#controlPlanes, 'control plane', name);
  }

  /** By default the first. */
  target(name?: string): Target {
    return pick(this.#targets, 'target cluster', name);
  }

  async stop(): Promise<void> {
    await Promise.allSettled([
      ...this.controlPlanes.map((plane) => plane.stop()),
      ...this.targets.map(({ nodes }) => nodes.stop()),
    ]);
    await this.host.stop();
  }

  async #start(options: SandboxOptions, release: Release | undefined): Promise<void> {
    const { controlPlanes = ['hub'], targets = controlPlanes.slice(0, 1), progress } = options;
    const names = [...new Set([...controlPlanes, ...targets])];
    progress?.(`Starting Kubernetes: ${names.join(', ')}`);
    for (const cluster of await all(names.map((name) => this.host.add(name))))
      this.#clusters.set(cluster.name, cluster);

    for (const name of controlPlanes) {
      this.#controlPlanes.set(name, new ControlPlane(pick(this.#clusters, 'cluster', name), this.workspace, options));
    }
    for (const name of targets) {
      const cluster = pick(this.#clusters, 'cluster', name);
      this.#targets.set(name, {
        cluster,
        nodes: await Nodes.start(cluster.client, { ...options.nodes, cluster: name }),
      });
    }
    await all(
      this.clusters.map(
        (cluster) => this.#controlPlanes.get(cluster.name)?.start(release) ?? cluster.startControllers(),
      ),
    );
  }
}

/** Like `Promise.all`, but nothing is still starting when it rejects. */
async function all<T>(promises: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

export function pick<T>(byName: ReadonlyMap<string, T>, what: string, name = [...byName.keys()][0] ?? ''): T {
  const found = byName.get(name);
  if (!found) throw new Error(`there is no ${what} "${name}", only: ${[...byName.keys()].join(', ') || 'none'}`);
  return found;
}
