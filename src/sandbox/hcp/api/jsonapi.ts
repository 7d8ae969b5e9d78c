import type * as z from 'zod';
import type { Model } from '../model/organization';
import type { ApiToken, Area } from '../model/records';

export const MEDIA_TYPE = 'application/vnd.api+json';
const DEFAULT_PAGE_SIZE = 20;
const MAX_PAGE_SIZE = 100;

export interface Resource {
  id: string;
  type: string;
  attributes: Record<string, unknown>;
  relationships?: Record<string, unknown>;
  links?: Record<string, string>;
}

export interface Document {
  data?: Resource | Resource[];
  included?: Resource[];
  links?: Record<string, string | null>;
  meta?: object;
  errors?: object[];
}

export interface Reply {
  status: number;
  document?: Document;
}

/** An authenticated request that matched a route. */
export interface Call extends Model {
  url: URL;
  query: URLSearchParams;
  /** The route's `:id`. */
  id: string;
  body: string;
  caller: ApiToken;
  /** The caller may not see this list's rows, and is not told so. */
  rowsHidden: boolean;
}

export interface Route {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  /** Below `/api/v2`. `:org` matches only the organization's name. */
  path: string;
  area?: Area;
  list?: boolean;
  /** What `include` may name. */
  includes?: string[];
  handle: (call: Call) => Reply;
}

const TITLES: Record<number, string> = {
  400: 'bad request',
  401: 'unauthorized',
  404: 'not found',
  409: 'conflict',
  412: 'precondition failed',
  415: 'unsupported media type',
  422: 'invalid attribute',
  429: 'Too many requests',
};

export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly detail?: string,
  ) {
    super(detail);
  }

  get reply(): Reply {
    const { status, detail } = this;
    return { status, document: { errors: [{ status: String(status), title: TITLES[status] ?? 'error', detail }] } };
  }
}

export function orNotFound<T>(value: T | undefined | false): T {
  if (value === undefined || value === false) throw new Refusal(404);
  return value;
}

export function parseBody<T>({ body }: Call, schema: z.ZodType<T>): T {
  let json: unknown;
  try {
    json = JSON.parse(body);
  } catch {
    throw new Refusal(400, 'The request body is not JSON');
  }
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  throw new Refusal(422, result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
}

/** A comma-separated parameter, or undefined when it is absent or empty. */
export function values({ query }: Call, name: string): string[] | undefined {
  return query.get(name) ? query.get(name)?.split(',') : undefined;
}

export function contains(text: string, part: string | null): boolean {
  return text.toLowerCase().includes(part?.toLowerCase() ?? '');
}

export function timestamp(time: number | undefined): string | null {
  return time === undefined ? null : new Date(time).toISOString();
}

interface Listing<T> {
  render: (row: T) => Resource;
  include?: (rows: T[]) => Resource[] | undefined;
  /** The caller chose the order, so the `listOrder` switch leaves it alone. */
  sorted?: boolean;
  totals?: boolean;
}

/** Answers with the page of `all` that was asked for. */
export function page<T>(call: Call, all: T[], { render, include, sorted, totals = true }: Listing<T>): Reply {
  const { reversed, shifting } = call.world.switches.listOrder;
  const visible = call.rowsHidden ? [] : all;
  const rows = reversed && !sorted ? visible.toReversed() : visible;
  const number = positive(call.query.get('page[number]')) ?? 1;
  const size = Math.min(positive(call.query.get('page[size]')) ?? DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
  const shift = shifting && number > 1 ? (call.world.random() < 0.5 ? -1 : 1) : 0;
  const start = (number - 1) * size + shift;
  const shown = rows.slice(start, start + size);

  const last = Math.max(1, Math.ceil(rows.length / size));
  const previous = number > 1 ? number - 1 : null;
  const next = number < last ? number + 1 : null;
  const link = (target: number | null): string | null => {
    if (target === null) return null;
    const url = new URL(call.url);
    url.searchParams.set('page[number]', String(target));
    url.searchParams.set('page[size]', String(size));
    return url.href;
  };
  const pagination = { 'current-page': number, 'page-size': size, 'prev-page': previous, 'next-page': next };
  return {
    status: 200,
    document: {
      data: shown.map(render),
      included: include?.(shown),
      links: {
        self: link(number),
        prev: link(previous),
        next: link(next),
        ...(totals && { first: link(1), last: link(last) }),
      },
      meta: { pagination: { ...pagination, ...(totals && { 'total-pages': last, 'total-count': rows.length }) } },
    },
  };
}

/** Cuts each resource down to what `fields[type]` names. */
export function keepFields(call: Call, { data = [], included = [] }: Document): void {
  for (const resource of [data, included].flat()) {
    const wanted = values(call, `fields[${resource.type}]`)?.map((field) => field.replaceAll('_', '-'));
    if (!wanted) continue;
    const pick = (fields: object = {}): Record<string, unknown> =>
      Object.fromEntries(Object.entries(fields).filter(([name]) => wanted.includes(name)));
    resource.attributes = pick(resource.attributes);
    resource.relationships = pick(resource.relationships);
  }
}

function positive(text: string | null): number | undefined {
  const number = Number(text);
  return Number.isInteger(number) && number > 0 ? number : undefined;
}
