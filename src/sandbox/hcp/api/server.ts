import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { messageOf } from '../../../observability/errors';
import { LOOPBACK } from '../../clusters/ports';
import type { Model } from '../model/organization';
import type { ApiToken } from '../model/records';
import { type FaultOptions, Faults, type LoggedRequest, type WriteHook } from './faults';
import { MEDIA_TYPE, Refusal, type Reply } from './jsonapi';
import { rateHeaders, RateLimiter, type RateLimits } from './rate-limiter';
import { answer, type ApiRequest } from './router';

const OLD_TFE_HEADERS = { 'TFP-AppName': 'Terraform Enterprise', 'X-TFE-Version': 'v202401-1' };
const RUN_LIST = /^\/api\/v2\/organizations\/[^/]+\/runs\/?$/;
const compress = promisify(gzip);

/** Read for every request, so each can change while the server runs. */
export interface ServerSettings {
  latencyMs: number;
  readonly rateLimits: RateLimits;
  productHeaders: Record<string, string>;
  beforeWrite: WriteHook | undefined;
  afterWrite: WriteHook | undefined;
}

export interface ListenOptions {
  /** The default is a free one. */
  port?: number;
  /** PEM. Serves HTTPS. */
  tls?: { cert: string; key: string };
}

type Outcome = (Reply & { headers?: Record<string, string> }) | 'hang' | 'drop';

/** The model's HTTP front on 127.0.0.1, with everything that can go wrong on the way to it. */
export class ApiServer {
  readonly log: LoggedRequest[] = [];
  readonly faults = new Faults();
  /** By secret. */
  readonly apiTokens = new Map<string, ApiToken>();
  address = '';

  readonly #limiter: RateLimiter;
  #server: http.Server | undefined;

  constructor(
    private readonly model: Model,
    private readonly settings: ServerSettings,
  ) {
    this.#limiter = new RateLimiter(settings.rateLimits, model.world.switches);
  }

  async listen({ port = 0, tls }: ListenOptions): Promise<void> {
    const server = (this.#server = tls ? https.createServer(tls) : http.createServer());
    // Closing an idle connection can race a client's next request, which would be a fault that nobody injected.
    server.keepAliveTimeout = 0;
    server.on('request', (request: http.IncomingMessage, response: http.ServerResponse) => {
      this.#serve(request, response).catch((error: unknown) => {
        if (!response.headersSent) response.writeHead(500);
        response.end(`the simulator failed: ${messageOf(error)}`);
      });
    });
    await once(server.listen(port, LOOPBACK), 'listening');
    this.address = `${tls ? 'https' : 'http'}://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  }

  async close(): Promise<void> {
    const server = this.#server;
    if (!server?.listening) return;
    const closed = once(server.close(), 'close');
    server.closeAllConnections();
    await closed;
  }

  async #serve(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const { method = 'GET', headers, socket } = request;
    const url = new URL(this.address + request.url);
    const caller = this.apiTokens.get(/^Bearer (.+)$/.exec(headers.authorization ?? '')?.[1] ?? '');
    const logged: LoggedRequest = {
      at: Date.now(),
      method,
      path: url.pathname,
      query: Object.fromEntries(url.searchParams),
      apiToken: caller?.name,
      status: undefined,
      bytes: 0,
    };
    this.log.push(logged);
    if (method !== 'GET') this.model.world.events.emit('write', logged, caller);

    const body = await text(request);
    await this.#travel();
    const outcome = await this.#decide({ method, url, contentType: headers['content-type'], body, caller }, logged);
    await this.#travel();
    if (outcome === 'hang') return;
    if (outcome === 'drop') return void socket.destroy();

    const json = outcome.document && JSON.stringify(outcome.document);
    const zipped = json && headers['accept-encoding']?.includes('gzip') ? await compress(json) : undefined;
    const payload = zipped ?? json;
    const sentBefore = socket.bytesWritten;
    response.writeHead(outcome.status, {
      'TFP-API-Version': '2.6',
      ...(this.model.world.switches.oldTfe ? OLD_TFE_HEADERS : this.settings.productHeaders),
      ...outcome.headers,
      ...(payload && { 'Content-Type': MEDIA_TYPE, 'Content-Length': Buffer.byteLength(payload) }),
      ...(zipped && { 'Content-Encoding': 'gzip' }),
    });
    response.end(payload);
    logged.status = outcome.status;
    logged.bytes = socket.bytesWritten - sentBefore;
  }

  async #decide(request: ApiRequest, logged: LoggedRequest): Promise<Outcome> {
    const fault = this.faults.strike(logged);
    if (fault && !fault.commit) return this.#failure(fault, logged);
    const { allowed, headers } = this.#limiter.admit(request.caller?.user ?? '', RUN_LIST.test(logged.path));
    if (!allowed) return { ...new Refusal(429, "You have exceeded the API's rate limit.").reply, headers };

    const isWrite = request.method !== 'GET';
    if (isWrite && (await this.settings.beforeWrite?.(logged)) === 'drop') return 'drop';
    const reply = answer(this.model, request);
    const committed = isWrite && reply.status < 300;
    if (committed && (await this.settings.afterWrite?.(logged)) === 'drop') return 'drop';
    if (fault) return this.#failure(fault, logged);

    const { world } = this.model;
    const { probability, as } = world.switches.lostResponse;
    if (committed && probability > 0 && world.random() < probability) {
      return as === 'drop' ? 'drop' : new Refusal(500).reply;
    }
    return { ...reply, headers };
  }

  #failure({ effect, resetSeconds = 1 }: FaultOptions, { path }: LoggedRequest): Outcome {
    if (typeof effect === 'string') return effect;
    const { perSecond, runListsPerMinute } = this.settings.rateLimits;
    const limit = RUN_LIST.test(path) ? runListsPerMinute : perSecond;
    return { ...new Refusal(effect).reply, headers: effect === 429 ? rateHeaders(limit, 0, resetSeconds) : {} };
  }

  /** Half of the latency passes each way, so an answer is a little stale when it arrives. */
  async #travel(): Promise<void> {
    const { latencyMs } = this.settings;
    if (latencyMs > 0) await new Promise<void>((resolve) => this.model.world.after(latencyMs / 2, resolve));
  }
}
