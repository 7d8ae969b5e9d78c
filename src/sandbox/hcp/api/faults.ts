export interface LoggedRequest {
  at: number;
  method: string;
  /** With `/api/v2`, without the query. */
  path: string;
  query: Record<string, string>;
  /** The name of the API token, if it is one of the simulator's. */
  apiToken: string | undefined;
  /** Undefined until it is answered, and so for good after a hang or a dropped connection. */
  status: number | undefined;
  /** The response as it was sent: headers, and the body after compression. */
  bytes: number;
}

/** Every field that is given must match. */
export interface RequestMatcher {
  method?: string;
  /** A string matches any path that contains it. */
  path?: string | RegExp;
  /** An API token's name. */
  apiToken?: string;
  when?: (request: LoggedRequest) => boolean;
}

export interface FaultOptions extends RequestMatcher {
  /** A status to answer with, no answer at all, or a dropped connection. */
  effect: number | 'hang' | 'drop';
  /** The request takes effect first, and only its answer is lost. */
  commit?: boolean;
  /** How many requests it strikes. The default is all, until it is cleared. */
  times?: number;
  /** What a 429 tells the client to wait. The default is one second. */
  resetSeconds?: number;
}

export interface Fault extends FaultOptions {
  hits: number;
  clear(): void;
}

/** Returning `'drop'` cuts the connection there: before a write, that means it never takes effect. */
export type WriteHook = (request: LoggedRequest) => Promise<'drop' | void> | 'drop' | void;

export function matches(request: LoggedRequest, { method, path, apiToken, when }: RequestMatcher): boolean {
  return (
    (method === undefined || method === request.method) &&
    (path === undefined || (typeof path === 'string' ? request.path.includes(path) : request.path.search(path) >= 0)) &&
    (apiToken === undefined || apiToken === request.apiToken) &&
    (when?.(request) ?? true)
  );
}

export class Faults {
  readonly #active = new Set<Fault>();

  add(options: FaultOptions): Fault {
    const fault: Fault = { ...options, hits: 0, clear: () => void this.#active.delete(fault) };
    this.#active.add(fault);
    return fault;
  }

  clear(): void {
    this.#active.clear();
  }

  /** The oldest fault that matches, which this uses up once. */
  strike(request: LoggedRequest): Fault | undefined {
    const fault = [...this.#active].find((each) => each.hits < (each.times ?? Infinity) && matches(request, each));
    if (fault) fault.hits++;
    return fault;
  }
}
