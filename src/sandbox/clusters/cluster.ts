import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { stringify } from 'yaml';
import { hasStatus, KubeClient, pathOf } from '../../provider/kube/client';
import type { ObjectRef } from '../../provider/kube/objects';
import type { Binaries } from './binaries';
import { type Certificate, createCertificate } from './certificate';
import { namespaces, serviceAccounts } from './kinds';
import { LOOPBACK } from './ports';
import { flags, type Process } from './process';
import type { Workspace } from './workspace';

const TOKEN_LIFETIME_SECONDS = 30 * 86_400;

const CONTROLLERS = [
  'garbagecollector',
  'namespace',
  'serviceaccount',
  'serviceaccount-token',
  'deployment',
  'replicaset',
  'job',
  'ttl-after-finished',
  'disruption',
  'resourcequota',
];

/** Every kind that is served costs a cache, a watch by the garbage collector and a sweep of each deleted namespace. */
const UNUSED_APIS = ['certificates.k8s.io/v1', 'flowcontrol.apiserver.k8s.io/v1', 'resource.k8s.io/v1'];

/** Go programs start markedly faster when they collect garbage less often. */
export const GO_TUNING = { GOGC: '300' };

export interface ClusterHost {
  workspace: Workspace;
  binaries: Binaries;
  etcdUrl: string;
}

/** A real API server with RBAC, and its controller manager. It has no scheduler and no kubelet. */
export class Cluster {
  /** An administrator's client. */
  readonly client: KubeClient;
  /** An administrator's kubeconfig, for `kubectl`. */
  readonly kubeconfigFile: string;
  readonly url: string;
  readonly #adminToken = randomUUID();
  readonly #tlsFolder: string;
  #controllers: Process | undefined;

  private constructor(
    readonly name: string,
    private readonly host: ClusterHost,
    private readonly certificate: Certificate,
    private readonly port: number,
  ) {
    this.url = `https://${LOOPBACK}:${port}`;
    this.#tlsFolder = host.workspace.writeCertificate(`${name}-tls`, certificate);
    this.kubeconfigFile = host.workspace.write(`${name}.kubeconfig`, this.kubeconfig());
    this.client = clientFor(this.kubeconfig());
  }

  static async start(name: string, host: ClusterHost): Promise<Cluster> {
    const cluster = new Cluster(name, host, await createCertificate(), await host.workspace.port());
    await cluster.#startApiServer();
    return cluster;
  }

  /** A kubeconfig with inline credentials: by default the administrator's, straight to the server. */
  kubeconfig({ token = this.#adminToken, server = this.url }: { token?: string; server?: string } = {}): string {
    const { name } = this;
    const authority = Buffer.from(this.certificate.cert).toString('base64');
    return stringify({
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: { server, 'certificate-authority-data': authority } }],
      users: [{ name, user: { token } }],
    });
  }

  /** Makes its default ServiceAccount too, since Pods are refused until that exists. */
  async createNamespace(name: string): Promise<void> {
    await this.client.create(namespaces, { metadata: { name } }).catch(unlessPresent);
    await this.client.create(serviceAccounts, { metadata: { name: 'default', namespace: name } }).catch(unlessPresent);
  }

  /** Makes the ServiceAccount if need be. Deleting it ends all its tokens. */
  async serviceAccountToken(account: Required<ObjectRef>): Promise<string> {
    await this.client.create(serviceAccounts, { metadata: account }).catch(unlessPresent);
    const { status } = await this.client.request<{ status: { token: string } }>(
      'POST',
      pathOf(serviceAccounts, account, 'token'),
      { body: { spec: { expirationSeconds: TOKEN_LIFETIME_SECONDS } } },
    );
    return status.token;
  }

  /** Call this after installing CRDs, or again after more: the garbage collector looks for new kinds only every 30 s. */
  async startControllers(): Promise<void> {
    await this.#controllers?.end();
    // The controller manager serves no health endpoint here, so its sign of life is putting this account back.
    const canary = { namespace: 'kube-system', name: 'default' };
    await this.client.delete(serviceAccounts, canary);
    this.#controllers = this.host.workspace.spawn({
      name: `${this.name}-controller-manager`,
      file: this.host.binaries['kube-controller-manager'],
      env: GO_TUNING,
      args: flags({
        kubeconfig: this.kubeconfigFile,
        controllers: CONTROLLERS.join(),
        'secure-port': 0,
        'leader-elect': false,
        'kube-api-qps': 1000,
        'kube-api-burst': 2000,
        'root-ca-file': join(this.#tlsFolder, 'ca.crt'),
        'service-account-private-key-file': join(this.#tlsFolder, 'tls.key'),
      }),
    });
    await this.#controllers.ready(async () => (await this.client.get(serviceAccounts, canary)) !== undefined);
  }

  async #startApiServer(): Promise<void> {
    const { workspace, binaries, etcdUrl } = this.host;
    const [cert, key] = [join(this.#tlsFolder, 'tls.crt'), join(this.#tlsFolder, 'tls.key')];
    const server = workspace.spawn({
      name: `${this.name}-apiserver`,
      file: binaries['kube-apiserver'],
      env: GO_TUNING,
      args: flags({
        'etcd-servers': etcdUrl,
        'etcd-prefix': `/${this.name}`,
        'etcd-count-metric-poll-period': 0,
        'bind-address': LOOPBACK,
        'advertise-address': LOOPBACK,
        'secure-port': this.port,
        'endpoint-reconciler-type': 'none',
        'service-cluster-ip-range': '10.0.0.0/24',
        'tls-cert-file': cert,
        'tls-private-key-file': key,
        'token-auth-file': workspace.write(`${this.name}-users.csv`, `${this.#adminToken},admin,admin,system:masters`),
        'authorization-mode': 'RBAC',
        'service-account-issuer': this.url,
        'service-account-key-file': cert,
        'service-account-signing-key-file': key,
        // Nothing here would lift the taint that this plug-in puts on a new Node.
        'disable-admission-plugins': 'TaintNodesByCondition',
        'runtime-config': UNUSED_APIS.map((api) => `${api}=false`).join(),
        'enable-priority-and-fairness': false,
        'max-requests-inflight': 0,
        'max-mutating-requests-inflight': 0,
        profiling: false,
      }),
    });
    // The answer is "ok", which is no JSON. A server that is not ready answers with an error status instead.
    await server.ready(() => this.client.request('GET', '/readyz').catch((error) => error instanceof SyntaxError));
  }
}

export function clientFor(kubeconfig: string): KubeClient {
  const config = new KubeConfig();
  config.loadFromString(kubeconfig);
  return new KubeClient(config);
}

function unlessPresent(error: unknown): void {
  if (!hasStatus(error, 409)) throw error;
}
