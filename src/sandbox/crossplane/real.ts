import { existsSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import type { KubeClient } from '../../provider/kube/client';
import { type Cluster, GO_TUNING } from '../clusters/cluster';
import { type Manifest, resourceType } from '../clusters/kinds';
import { installCrds, readManifests } from '../clusters/manifests';
import { answers, flags, type Process } from '../clusters/process';
import { LOOPBACK } from '../clusters/ports';
import type { Workspace } from '../clusters/workspace';
import { type Core, type Definition, definitions, PAUSED } from './api';

const functions = resourceType('pkg.crossplane.io/v1', 'Function');
const functionRevisions = resourceType('pkg.crossplane.io/v1', 'FunctionRevision');

export interface Release {
  binary: string;
  crds: Manifest[];
  /** False on 1.20. */
  namespacedComposites: boolean;
}

/** The release that `CROSSPLANE_BIN` and `CROSSPLANE_CRDS` name, if any. Throws if it cannot run, or not safely. */
export function findRelease(env = process.env): Release | undefined {
  const { CROSSPLANE_BIN: binary, CROSSPLANE_CRDS: folder } = env;
  if (!binary) return undefined;
  if (!existsSync(binary)) throw new Error(`CROSSPLANE_BIN names "${binary}", which does not exist`);
  const crds = folder && existsSync(folder) ? readManifests(folder) : [];
  const xrd = crds.find(({ metadata }) => metadata.name.startsWith(`${definitions.plural}.`)) as Definition | undefined;
  if (!xrd) throw new Error("CROSSPLANE_CRDS must name the folder of that release's CRDs: cluster/crds in its source");
  if (Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ internal }) => !internal))) {
    throw new Error(
      'Crossplane listens on every interface, so CROSSPLANE_BIN needs a network namespace with loopback only: ' +
        `run unshare --user --map-root-user --net sh -c 'ip link set lo up && <command>'`,
    );
  }
  return { binary, crds, namespacedComposites: xrd.spec.versions.some(({ name }) => name === 'v2') };
}

/** Crossplane's own core, as a plain process with an administrator's rights and no package runtime. */
export class RealCore implements Core {
  private constructor(
    private readonly client: KubeClient,
    private readonly core: Process,
  ) {}

  static async start(release: Release, cluster: Cluster, workspace: Workspace, tlsFolder: string): Promise<RealCore> {
    await installCrds(cluster.client, release.crds);
    const healthPort = await workspace.port();
    const settings = {
      'package-runtime': 'External',
      'enable-webhooks': false,
      'enable-usages': false,
      'metrics-port': 0,
      'health-probe-port': healthPort,
    };
    const core = workspace.spawn({
      name: `${cluster.name}-crossplane`,
      file: release.binary,
      args: ['core', 'start', ...flags(settings)],
      env: {
        ...GO_TUNING,
        KUBECONFIG: cluster.kubeconfigFile,
        TLS_CLIENT_CERTS_DIR: tlsFolder,
        XPKG_CACHE_DIR: join(workspace.folder, `${cluster.name}-packages`),
      },
    });
    await core.ready(() => answers(`http://${LOOPBACK}:${healthPort}/readyz`));
    return new RealCore(cluster.client, core);
  }

  async routeFunction(name: string, address: string): Promise<void> {
    // Paused from the start, so that the package manager never looks for a registry.
    const annotations = { [PAUSED]: 'true' };
    const image = `example.invalid/${name}:v0.0.0`;
    const revision = {
      metadata: { name: `${name}-local`, annotations, labels: { 'pkg.crossplane.io/package': name } },
      spec: { desiredState: 'Active', revision: 1, image },
    };
    await this.client.apply(functions, { metadata: { name, annotations }, spec: { package: image } }, 'sandbox');
    await this.client.apply(functionRevisions, revision, 'sandbox');
    const status = { endpoint: `dns:///${address}`, capabilities: ['composition'] };
    await this.client.patch(functionRevisions, revision.metadata, { status }, 'status');
  }

  log(): string {
    return this.core.log();
  }

  async stop(): Promise<void> {
    await this.core.end();
  }
}
