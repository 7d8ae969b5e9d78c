import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Agent, request as send } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster } from '../../src/sandbox/clusters/cluster';
import { LOOPBACK } from '../../src/sandbox/clusters/ports';
import type { Point, Verdict } from './gate';

export interface KubeWrite {
  method: string;
  path: string;
  body: string;
}

/** Sees each write as it arrives, and returns what to ask on each side of it. */
export type Interceptor = (write: KubeWrite) => ((side: Point['side']) => Promise<Verdict>) | undefined;

/** A loopback HTTP proxy in front of one of the sandbox's API servers. Callers keep their own credentials. */
export class KubeProxy {
  readonly #server = createServer({ keepAliveTimeout: 0, noDelay: true }, (request, response) => {
    this.#relay(request, response).catch(() => response.destroy());
  });
  readonly #agent: Agent;

  private constructor(
    private readonly cluster: Cluster,
    private readonly intercept: Interceptor,
  ) {
    const ca = Buffer.from(load(cluster.kubeconfig()).getCurrentCluster()?.caData ?? '', 'base64');
    this.#agent = new Agent({ keepAlive: true, ca });
  }

  static async start(cluster: Cluster, intercept: Interceptor): Promise<KubeProxy> {
    const proxy = new KubeProxy(cluster, intercept);
    await once(proxy.#server.listen(0, LOOPBACK), 'listening');
    return proxy;
  }

  /** The same credentials, by way of this proxy. */
  reroute(kubeconfig: string): string {
    const config = load(kubeconfig);
    const server = `http://${LOOPBACK}:${(this.#server.address() as AddressInfo).port}`;
    // The client library takes plain HTTP only with this flag.
    config.clusters = config.clusters.map(({ name }) => ({ name, server, skipTLSVerify: true }));
    return config.exportConfig();
  }

  stop(): void {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  async #relay(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', url: path = '/', headers } = request;
    const body = await text(request);
    const ask = method === 'GET' ? undefined : this.intercept({ method, path, body });
    if (await ask?.('before')) return void response.destroy();

    const onward = send(this.cluster.url, { method, path, headers, agent: this.#agent });
    onward.on('error', () => response.destroy()).end(body);
    const [answer] = (await once(onward, 'response')) as [IncomingMessage];
    if (await ask?.('after')) {
      answer.resume();
      return void response.destroy();
    }
    // A watch sends its headers long before its first event.
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    await pipeline(answer, response);
  }
}

function load(kubeconfig: string): KubeConfig {
  const config = new KubeConfig();
  config.loadFromString(kubeconfig);
  return config;
}
