import { join } from 'node:path';
import { findBinaries, type Progress } from './binaries';
import { Cluster, type ClusterHost, GO_TUNING } from './cluster';
import { LOOPBACK } from './ports';
import { answers, flags } from './process';
import { Workspace } from './workspace';

/** Local clusters that share one etcd, each under its own prefix. */
export class Clusters {
  readonly #clusters: Cluster[] = [];

  private constructor(private readonly host: ClusterHost) {}

  static async start(progress?: Progress): Promise<Clusters> {
    const binaries = await findBinaries(progress);
    const workspace = new Workspace();
    try {
      return new Clusters({ workspace, binaries, etcdUrl: await startEtcd(workspace, binaries.etcd) });
    } catch (error) {
      await workspace.close();
      throw error;
    }
  }

  get workspace(): Workspace {
    return this.host.workspace;
  }

  /** Starts an API server. Install any CRDs, then call its `startControllers`. */
  async add(name: string): Promise<Cluster> {
    const cluster = await Cluster.start(name, this.host);
    this.#clusters.push(cluster);
    return cluster;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#clusters.map(({ client }) => client.close()));
    await this.workspace.close();
  }
}

async function startEtcd(workspace: Workspace, file: string): Promise<string> {
  const url = `http://${LOOPBACK}:${await workspace.port()}`;
  const peerUrl = `http://${LOOPBACK}:${await workspace.port()}`;
  const etcd = workspace.spawn({
    name: 'etcd',
    file,
    // etcd 3.4 refuses to start on Arm without this variable.
    env: { ...GO_TUNING, ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) },
    args: flags({
      'data-dir': join(workspace.folder, 'etcd'),
      'listen-client-urls': url,
      'advertise-client-urls': url,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
      'unsafe-no-fsync': true,
      // A lone member waits out one election before it serves.
      'heartbeat-interval': 50,
      'election-timeout': 250,
      // By default it keeps 100,000 writes in memory.
      'snapshot-count': 5000,
      logger: 'zap',
      'log-level': 'error',
    }),
  });
  await etcd.ready(() => answers(`${url}/health`));
  return url;
}
