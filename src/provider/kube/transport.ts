import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';

const CREDENTIALS_TTL_MS = 30_000;
const CONNECT_TIMEOUT_MS = 5_000;
/** A watch that has carried this much ends, and its informer goes on from where it was. */
const MAX_RESPONSE_BYTES = 64 * 1024 * 1024;

interface Session {
  dispatcher: Dispatcher;
  headers: Record<string, string>;
  tlsFingerprint: string;
}

export type TransportRequest = Omit<Dispatcher.RequestOptions, 'origin' | 'headers'> & {
  headers?: Record<string, string>;
};

/** Pooled, authenticated connections to one API server. client-node's own clients connect anew for every request. */
export class Transport {
  readonly #config: KubeConfig;
  readonly #server: URL;
  #session: Promise<Session> | undefined;
  #current: Session | undefined;
  #expiresAt = 0;

  constructor(config: KubeConfig) {
    const server = config.getCurrentCluster()?.server;
    if (!server) throw new Error(`the kubeconfig has no cluster for context "${config.getCurrentContext()}"`);
    this.#config = config;
    this.#server = new URL(server);
  }

  async request(options: TransportRequest): Promise<Dispatcher.ResponseData> {
    if (!this.#session || Date.now() > this.#expiresAt) {
      this.#expiresAt = Date.now() + CREDENTIALS_TTL_MS;
      this.#session = this.#authenticate();
    }
    const { dispatcher, headers } = await this.#session;
    const response = await dispatcher.request({
      ...options,
      origin: this.#server.origin,
      path: this.#server.pathname.replace(/\/$/, '') + options.path,
      headers: { ...headers, ...options.headers },
    });
    if (response.statusCode === 401) this.#expiresAt = 0;
    return response;
  }

  async close(): Promise<void> {
    await this.#current?.dispatcher.destroy();
  }

  /** Repeated now and then, because ServiceAccount tokens and client certificates rotate on disk. */
  async #authenticate(): Promise<Session> {
    const options: RequestOptions = {};
    await this.#config.applyToHTTPSOptions(options);
    const { ca, cert, key, servername, rejectUnauthorized, auth } = options;
    const headers = { 'user-agent': 'provider-tfagents', ...options.headers } as Record<string, string>;
    if (auth) headers.authorization = `Basic ${Buffer.from(auth).toString('base64')}`;

    const tlsFingerprint = [ca, cert].map(String).join();
    let dispatcher = this.#current?.dispatcher;
    if (!dispatcher || this.#current?.tlsFingerprint !== tlsFingerprint) {
      dispatcher?.close().catch(() => undefined);
      const tls = { ca, cert, key, servername, rejectUnauthorized, timeout: CONNECT_TIMEOUT_MS };
      const uri = this.#config.getCurrentCluster()?.proxyUrl;
      const limit = { maxResponseSize: MAX_RESPONSE_BYTES };
      dispatcher = uri ? new ProxyAgent({ uri, requestTls: tls, ...limit }) : new Agent({ connect: tls, ...limit });
    }
    return (this.#current = { dispatcher, headers, tlsFingerprint });
  }
}
