import { randomBytes } from 'node:crypto';
import type { ProviderConfigSpec } from '../../apis/provider-config';
import type { ControlPlane } from './control-plane';
import { Simulator, type SimulatorOptions } from './hcp/simulator';
import { Monitor } from './monitor/monitor';
import { Region, type RegionOptions } from './region';
import { pick, type Sandbox } from './sandbox';
import { type Setting, Tenant } from './tenant';

export interface ScenarioOptions {
  /** Of its namespace and its configs. Default: a random one. */
  name?: string;
  /** The config's clusters, by name. Default: `a` and `b`. */
  clusters?: string[] | Record<string, RegionOptions>;
  /** Laid over each config's spec. */
  config?: Partial<ProviderConfigSpec>;
  hcp?: SimulatorOptions;
}

/**
 * One organization with its own clusters, credentials and configs, so that many can share a sandbox. Its methods act
 * on the first control plane, and `on` gives the same ones for another.
 */
export class Scenario extends Tenant {
  readonly monitor: Monitor;
  readonly #tenants: Map<string, Tenant>;

  private constructor(planes: ControlPlane[], first: ControlPlane, setting: Setting) {
    super(first, setting);
    this.#tenants = new Map(planes.map((plane) => [plane.name, plane === first ? this : new Tenant(plane, setting)]));
    const targets = this.clusters.map(({ nodes, namespace, name }) => ({ nodes, namespace, cluster: name }));
    this.monitor = new Monitor(setting.hcp, targets);
    this.#watchClusterTokens();
  }

  static async start(sandbox: Sandbox, options: ScenarioOptions = {}): Promise<Scenario> {
    const { name = `s${randomBytes(3).toString('hex')}`, clusters = ['a', 'b'], config = {} } = options;
    const wanted = Array.isArray(clusters)
      ? clusters.map((each): [string, RegionOptions] => [each, {}])
      : Object.entries(clusters);
    const regions = new Map<string, Region>();
    const hcp = await Simulator.start(options.hcp);
    try {
      for (const [cluster, region] of wanted) {
        const namesake = sandbox.targets.find((target) => target.cluster.name === cluster);
        const target = sandbox.target(region.target ?? namesake?.cluster.name);
        regions.set(cluster, await Region.start(cluster, region.namespace ?? `${name}-${cluster}`, target, region));
      }
      const scenario = new Scenario(sandbox.controlPlanes, sandbox.controlPlane(), { name, hcp, regions, config });
      await Promise.all(scenario.tenants.map((tenant) => tenant.setUp()));
      return scenario;
    } catch (error) {
      for (const { link } of regions.values()) link.stop();
      await hcp.close();
      throw error;
    }
  }

  get hcp(): Simulator {
    return this.setting.hcp;
  }

  get clusters(): Region[] {
    return [...this.setting.regions.values()];
  }

  get tenants(): Tenant[] {
    return [...this.#tenants.values()];
  }

  cluster(name: string): Region {
    return pick(this.setting.regions, 'cluster', name);
  }

  on(controlPlane: string): Tenant {
    return pick(this.#tenants, 'control plane', controlPlane);
  }

  /** Such as `{a: 2, b: 0}`. Pending and draining Pods count. */
  podCounts(): Record<string, number> {
    return Object.fromEntries(this.clusters.map((region) => [region.name, region.pods().length]));
  }

  /** Likewise the agents that are registered and in touch with the service. */
  agentCounts(): Record<string, number> {
    const live = new Set(this.hcp.liveAgents());
    const count = ({ nodes, namespace }: Region): number =>
      nodes.pods(namespace).filter(({ agent }) => agent && live.has(agent)).length;
    return Object.fromEntries(this.clusters.map((region) => [region.name, count(region)]));
  }

  /** Scans the logs, metrics, events and statuses for secrets, and throws if any promise has been broken so far. */
  async verify(): Promise<void> {
    this.#watchClusterTokens();
    for (const tenant of this.tenants) {
      for (const program of tenant.plane.programs) {
        this.monitor.scan(`the log of ${program.name}`, program.log());
        if (program.responsive) this.monitor.scan(`the metrics of ${program.name}`, await program.metrics());
      }
      this.monitor.scan('an event', JSON.stringify(await tenant.events()));
      for (const { kind, metadata, status } of await tenant.objects()) {
        this.monitor.scan(`${kind} "${metadata.name}"`, JSON.stringify({ metadata, status }));
      }
    }
    await this.monitor.settled();
    this.monitor.assertClean();
  }

  /** Removes it by force, after which it costs the shared provider nothing. */
  async stop(): Promise<void> {
    this.monitor.stop();
    try {
      await Promise.all(this.tenants.map((tenant) => tenant.tearDown()));
    } finally {
      await Promise.all([...this.clusters.map((region) => region.stop()), this.hcp.close()]);
    }
  }

  #watchClusterTokens(): void {
    for (const { name, token } of this.clusters) this.monitor.addSecret(`the token of cluster "${name}"`, token);
  }
}
