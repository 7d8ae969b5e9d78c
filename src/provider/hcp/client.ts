import { rootCertificates } from 'node:tls';
import { gunzipSync } from 'node:zlib';
import { type Dispatcher, EnvHttpProxyAgent } from 'undici';
import * as z from 'zod';
import type { Proxy } from '../../../apis/provider-config';
import { explain } from '../../../apis/rules';
import { type Budgets, createBudgets, type Lane } from './budget';
import { refusal } from './errors';

const TIMEOUT_MS = 15_000;
/** An answer that trickles in never falls silent for long enough to time out. */
const DEADLINE_MS = 60_000;
const MAX_RESPONSE_BYTES = 32 * 1024 * 1024;
const MAX_PAGES = 1_000;
export const PAGE_SIZE = 100;
const RETRIES_AFTER_429 = 2;
const WAIT_AFTER_429_MS: Record<keyof Budgets, number> = { general: 2_000, runList: 30_000 };
const LONGEST_WAIT_MS = 300_000;

export interface HcpOptions {
  address: string;
  token: string;
  /** PEM certificates to trust besides the public roots. */
  caBundle?: string;
  /** Without it, the environment's proxy variables apply. */
  proxy?: Proxy;
  budgets?: Budgets;
  /** Runs just before every write, and refuses it by throwing. */
  beforeWrite?: () => void;
  /** The status is 0 when no answer came. */
  onResponse?: (budget: keyof Budgets, status: number) => void;
}

export interface Call {
  query?: Record<string, string | undefined>;
  body?: unknown;
  lane?: Lane;
  /** Also counts against the run list's own limit. */
  runList?: boolean;
}

export const pagination = z
  .object({
    pagination: z.object({ 'next-page': z.int().nullish(), 'total-count': z.int().nullish() }).optional(),
  })
  .optional();

/** The address as people write it, without a trailing slash or `/api/v2`. */
export function normalAddress(address: string): string {
  return new URL(address).href.replace(/\/+$/, '').replace(/\/api\/v2$/, '');
}

/** Builds a path whose variable parts stay one segment each. */
export function apiPath(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** JSON:API requests within both rate limits. It follows no redirect or link, so the token goes to `address` alone. */
export class HcpClient {
  readonly address: string;
  readonly budgets: Budgets;
  /** The server's clock minus ours, to within a second. */
  clockOffsetMs = 0;
  readonly #options: HcpOptions;
  readonly #dispatcher: Dispatcher;

  constructor(options: HcpOptions) {
    if (!/^[\x21-\x7e]+$/.test(options.token)) throw new Error('the API token is empty, or is not one line of ASCII');
    this.#options = options;
    this.address = normalAddress(options.address);
    this.budgets = options.budgets ?? createBudgets();
    const tls = options.caBundle ? { ca: [...rootCertificates, options.caBundle] } : {};
    this.#dispatcher = new EnvHttpProxyAgent({
      ...(options.proxy && { httpProxy: '', httpsProxy: '', noProxy: '', ...options.proxy }),
      connect: tls,
      requestTls: tls,
      proxyTls: tls,
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: TIMEOUT_MS,
      maxResponseSize: MAX_RESPONSE_BYTES,
    });
  }

  /** Only a 429 is retried here. After any other failure a write may have taken effect, which the caller must find out. */
  async request<T>(method: string, path: string, schema: z.ZodType<T>, call: Call = {}): Promise<T> {
    const budget = call.runList ? 'runList' : 'general';
    for (let retries = 0; ; retries++) {
      const runListTurn = call.runList && (await this.budgets.runList.take(call.lane ?? 'other'));
      const { status, body, resetMs } = await this.budgets.general.spend(call.lane ?? 'other', () => {
        // The wait for the general budget must not eat into the gap before the next run list.
        if (runListTurn) runListTurn.at = performance.now();
        if (method !== 'GET') this.#options.beforeWrite?.();
        return withDeadline((signal) => this.#send(method, path, call, signal)).catch((cause: unknown) => {
          this.#options.onResponse?.(budget, 0);
          throw new Error(`no usable answer from ${this.address}`, { cause });
        });
      });
      this.#options.onResponse?.(budget, status);
      if (status === 429) {
        const waitMs = resetMs > 0 ? Math.min(resetMs, LONGEST_WAIT_MS) : WAIT_AFTER_429_MS[budget];
        this.budgets[budget].pause(waitMs + Math.random() * 100);
        if (!call.runList && waitMs <= WAIT_AFTER_429_MS.general && retries < RETRIES_AFTER_429) continue;
      }
      if (status >= 300) throw refusal(status, body, this.#options.token);
      const parsed = schema.safeParse(body);
      if (parsed.success) return parsed.data;
      throw new Error(`${this.address} did not answer like HCP Terraform: ${explain(parsed.error)}`);
    }
  }

  /** Reads every page. Pages are offsets, so `complete` is false when the list changed in a way that hid rows. */
  async list<T extends { id: string }>(
    path: string,
    item: z.ZodType<T>,
    call: Call = {},
  ): Promise<{ items: T[]; complete: boolean }> {
    const page = pageOf(item);
    const found = new Map<string, T>();
    let expected = 0;
    for (let number = 1; number <= MAX_PAGES; number++) {
      const query = { 'page[size]': String(PAGE_SIZE), ...call.query, 'page[number]': String(number) };
      const { data, meta } = await this.request('GET', path, page, { ...call, query });
      for (const row of data) found.set(row.id, row);
      expected = Math.max(expected, meta?.pagination?.['total-count'] ?? 0);
      if (!meta?.pagination?.['next-page']) return { items: [...found.values()], complete: found.size >= expected };
    }
    throw new Error(`the list has more than ${MAX_PAGES} pages`);
  }

  /** A whole list, for decisions that rest on something being absent from it. */
  async listWhole<T extends { id: string }>(path: string, item: z.ZodType<T>, call: Call = {}): Promise<T[]> {
    const { items, complete } = await this.list(path, item, call);
    if (!complete) throw new Error('the list changed while it was being read');
    return items;
  }

  close(): Promise<void> {
    return this.#dispatcher.close();
  }

  async #send(
    method: string,
    path: string,
    call: Call,
    signal: AbortSignal,
  ): Promise<{ status: number; body: unknown; resetMs: number }> {
    const url = new URL(`${this.address}/api/v2${path}`);
    for (const [name, value] of Object.entries(call.query ?? {})) if (value) url.searchParams.set(name, value);
    const { statusCode, headers, body } = await this.#dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      signal,
      headers: {
        authorization: `Bearer ${this.#options.token}`,
        'content-type': 'application/vnd.api+json',
        'accept-encoding': 'gzip',
        'user-agent': 'provider-tfagents',
      },
      body: call.body === undefined ? undefined : JSON.stringify(call.body),
    });
    const serverTime = Date.parse(String(headers.date));
    // The header has whole seconds. Keeping the old offset while it still fits keeps converted times steady.
    if (Math.abs(serverTime + 500 - Date.now() - this.clockOffsetMs) > 1_500) {
      this.clockOffsetMs = serverTime + 500 - Date.now();
    }
    const bytes = Buffer.from(await body.arrayBuffer());
    const zipped = headers['content-encoding'] === 'gzip' && bytes.length > 0;
    const text = (zipped ? gunzipSync(bytes, { maxOutputLength: MAX_RESPONSE_BYTES }) : bytes).toString();
    return { status: statusCode, body: jsonOrNothing(text), resetMs: Number(headers['x-ratelimit-reset']) * 1_000 };
  }
}

/** `AbortSignal.timeout` would keep each request's timer alive for the whole minute. */
async function withDeadline<T>(send: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new Error(`it took over ${DEADLINE_MS / 1_000} s`)), DEADLINE_MS);
  return send(deadline.signal).finally(() => clearTimeout(timer));
}

type Page<T> = z.ZodType<{ data: T[]; meta?: z.output<typeof pagination> }>;
const pageSchemas = new WeakMap<z.ZodType, Page<unknown>>();

/** zod compiles a schema on first use, so each is built once. */
function pageOf<T>(item: z.ZodType<T>): Page<T> {
  if (!pageSchemas.has(item)) pageSchemas.set(item, z.object({ data: z.array(item), meta: pagination }));
  return pageSchemas.get(item) as Page<T>;
}

/** A parser's error would quote the body, which may hold a new token. */
function jsonOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
