import {
  type Fault,
  type FaultOptions,
  type LoggedRequest,
  matches,
  type RequestMatcher,
  type WriteHook,
} from './api/faults';
import type { RateLimits } from './api/rate-limiter';
import { ApiServer, type ListenOptions, type ServerSettings } from './api/server';
import { type AgentOptions, SimulatedAgent } from './model/agent';
import { Organization, type OrganizationOptions } from './model/organization';
import { type ApiToken, newSecret } from './model/records';

export interface SimulatorOptions extends OrganizationOptions, ListenOptions {
  /** The secret of the main API token. The default is random. */
  apiToken?: string;
  latencyMs?: number;
  /** Infinity lifts a limit. */
  rateLimits?: Partial<RateLimits>;
}

const byAddress = new Map<string, Simulator>();

/** A stateful HCP Terraform with one organization, served on 127.0.0.1. */
export class Simulator extends Organization implements ServerSettings {
  /** The secret of the main API token, whose name and user are `default`. */
  readonly apiToken: string;
  /** Added to every response's time. */
  latencyMs: number;
  readonly rateLimits: RateLimits;
  /** How the server names itself. Replace them to pose as some version of Terraform Enterprise. */
  productHeaders: Record<string, string> = { 'TFP-AppName': 'HCP Terraform' };
  /** Awaited before each write is applied. */
  beforeWrite: WriteHook | undefined;
  /** Awaited after a write has taken effect, before it is answered. */
  afterWrite: WriteHook | undefined;

  readonly #server: ApiServer;

  private constructor(options: SimulatorOptions) {
    super(options);
    this.latencyMs = options.latencyMs ?? 0;
    this.rateLimits = { perSecond: 30, runListsPerMinute: 30, ...options.rateLimits };
    this.#server = new ApiServer(this.model, this);
    this.apiToken = this.addApiToken({ name: 'default', secret: options.apiToken }).secret;
  }

  static async start(options: SimulatorOptions = {}): Promise<Simulator> {
    const simulator = new Simulator(options);
    await simulator.#server.listen(options);
    byAddress.set(simulator.address, simulator);
    return simulator;
  }

  /** Such as `http://127.0.0.1:41234`. */
  get address(): string {
    return this.#server.address;
  }

  /**
   * Another API token: by default the same user's, with every right. What a `foreign` one makes or does counts as
   * someone else's. Set `revoked` on the result to make it answer 401.
   */
  addApiToken(options: Partial<Omit<ApiToken, 'revoked'>> = {}): ApiToken {
    const { apiTokens } = this.#server;
    const { name = `token-${apiTokens.size + 1}`, secret = newSecret(), user = 'default' } = options;
    const token = { name, secret, user, denied: options.denied ?? [], foreign: !!options.foreign, revoked: false };
    apiTokens.set(secret, token);
    return token;
  }

  apiTokens(): ApiToken[] {
    return [...this.#server.apiTokens.values()];
  }

  injectFault(options: FaultOptions): Fault {
    return this.#server.faults.add(options);
  }

  /** The request log, in order of arrival. */
  requests(matcher: RequestMatcher = {}): LoggedRequest[] {
    return this.#server.log.filter((request) => matches(request, matcher));
  }

  /** The requests other than GET. */
  writes(matcher: RequestMatcher = {}): LoggedRequest[] {
    return this.requests(matcher).filter(({ method }) => method !== 'GET');
  }

  async close(): Promise<void> {
    if (byAddress.get(this.address) === this) byAddress.delete(this.address);
    this.end();
    await this.#server.close();
  }
}

/** The simulator in this process that serves an address, which may end in `/api/v2/`. */
export function simulatorAt(address: string | undefined): Simulator | undefined {
  return byAddress.get(
    address
      ?.trim()
      .replace(/(\/api\/v2)?\/*$/, '')
      .replace('//localhost:', '//127.0.0.1:') ?? '',
  );
}

/** Starts an agent as `TFC_ADDRESS` would direct it. Nothing is dialled: at an unknown address it never registers. */
export function startAgentAt(address: string | undefined, options: AgentOptions): SimulatedAgent {
  return simulatorAt(address)?.startAgent(options) ?? new SimulatedAgent(undefined, options);
}
