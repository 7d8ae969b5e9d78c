import { EventEmitter } from 'node:events';
import { defaultSwitches } from '../switches';
import type { SimulatedAgent } from './agent';
import type { AgentRecord, AgentToken, ApiToken, Interruption, Job, Pool } from './records';

/** `by` is the API token that asked, and undefined for a direct call. */
export interface Events {
  poolCreated: [pool: Pool];
  poolRenamed: [pool: Pool, previousName: string];
  poolDeleted: [pool: Pool, by: ApiToken | undefined];
  tokenRevoked: [token: AgentToken, by: ApiToken | undefined];
  agentChanged: [agent: SimulatedAgent];
  agentRecordDeleted: [record: AgentRecord, by: ApiToken | undefined];
  jobStarted: [job: Job, agent: SimulatedAgent | undefined];
  jobFinished: [job: Job];
  /** The service has given up on the job's agent, which is later than the interruption itself. */
  jobLost: [job: Job];
  interruption: [interruption: Interruption];
  /** A POST, PATCH or DELETE has arrived, whatever becomes of it. */
  write: [request: { method: string; path: string }, by: ApiToken | undefined];
}

export type Cancel = () => void;

/** What every part of the model shares. */
export class World {
  readonly switches = defaultSwitches();
  readonly events = new EventEmitter<Events>();
  readonly #timers = new Set<NodeJS.Timeout>();
  #state: number;
  #ended = false;

  constructor(seed: number) {
    this.#state = seed;
  }

  /** The next number in [0, 1), by the Mulberry32 generator. */
  random(): number {
    this.#state = (this.#state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 15), this.#state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  /** A timer that ends with the world. Infinity never comes. */
  after(delayMs: number, action: () => void): Cancel {
    if (this.#ended || delayMs === Infinity) return () => undefined;
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      action();
    }, delayMs);
    this.#timers.add(timer);
    return () => {
      clearTimeout(timer);
      this.#timers.delete(timer);
    };
  }

  end(): void {
    this.#ended = true;
    this.events.removeAllListeners();
    for (const timer of this.#timers) clearTimeout(timer);
  }
}

/** The value under a key, which is made on first use. */
export function entry<Key, Value>(map: Map<Key, Value>, key: Key, create: () => NoInfer<Value>): Value {
  if (!map.has(key)) map.set(key, create());
  return map.get(key) as Value;
}
