import type { SimulatedAgent } from './agent';
import type { Directory } from './directory';
import type { Jobs } from './jobs';
import {
  type AgentRecord,
  type AgentStatus,
  type AgentToken,
  type ApiToken,
  type Cause,
  newId,
  type Pool,
  setStatus,
  tracked,
  usesSlot,
} from './records';
import { entry, type World } from './world';

/** One sweep drives every heartbeat and time-out, so a changed switch takes effect at once. */
const SWEEP_MS = 50;

/** The service's side of agents: their records, the agent limit and time-outs. */
export class Registry {
  /** By ID, oldest first. */
  readonly records = new Map<string, AgentRecord>();
  /** The agents that are running, registered and in touch. */
  readonly live = new Set<SimulatedAgent>();
  peakLive = 0;

  readonly #byPool = new Map<Pool, Set<AgentRecord>>();
  readonly #slots = new Set<AgentRecord>();
  readonly #processes = new Set<SimulatedAgent>();
  readonly #idleSince = new Map<SimulatedAgent, number>();
  #pastIdleMs = 0;
  #sweeping = false;

  constructor(
    readonly world: World,
    readonly jobs: Jobs,
    private readonly directory: Directory,
  ) {
    world.events.on('tokenRevoked', (token, by) => this.#onRevoked(token, by));
  }

  /** The time that live agents have spent without a job, added up. */
  get idleMs(): number {
    const now = Date.now();
    return [...this.#idleSince.values()].reduce((sum, since) => sum + now - since, this.#pastIdleMs);
  }

  recordsOf(pool: Pool): AgentRecord[] {
    return [...(this.#byPool.get(pool) ?? [])];
  }

  register(process: SimulatedAgent, secret: string): AgentRecord | 'unauthorized' | 'limit' {
    const token = this.directory.validToken(secret);
    if (!token) return 'unauthorized';
    if (this.#slots.size >= this.world.switches.agentLimit.max) return 'limit';
    const now = (token.lastUsedAt = Date.now());
    const record: AgentRecord = {
      ...tracked<AgentStatus>('idle'),
      id: newId('agent'),
      name: process.name,
      pool: token.pool,
      token,
      createdAt: now,
      lastPingAt: now,
      process,
    };
    this.records.set(record.id, record);
    entry(this.#byPool, record.pool, () => new Set()).add(record);
    this.#slots.add(record);
    return record;
  }

  /** Whether the service still listens to this agent. */
  accepts(record: AgentRecord): boolean {
    return this.#slots.has(record) && record.token.revokedAt === undefined;
  }

  ping(record: AgentRecord, status: 'idle' | 'busy' | 'exited'): void {
    record.lastPingAt = Date.now();
    if (this.world.switches.tokenRecords.lastUsedAt === 'ping') record.token.lastUsedAt = record.lastPingAt;
    setStatus(record, status);
    if (!usesSlot(record)) this.#slots.delete(record);
  }

  deleteRecord(record: AgentRecord, by?: ApiToken): void {
    this.#giveUp(record, { cause: 'agent record deleted', injected: by?.foreign ?? true });
    this.records.delete(record.id);
    this.#byPool.get(record.pool)?.delete(record);
    this.world.events.emit('agentRecordDeleted', record, by);
  }

  /** Every change of a process ends here, which keeps the queues and the measurements true. */
  noteChange(agent: SimulatedAgent): void {
    if (agent.running) this.#processes.add(agent);
    else this.#processes.delete(agent);
    if (agent.live) this.live.add(agent);
    else this.live.delete(agent);
    this.peakLive = Math.max(this.peakLive, this.live.size);

    const idle = agent.live && !agent.job;
    const now = Date.now();
    this.#pastIdleMs += now - (this.#idleSince.get(agent) ?? now);
    if (idle) this.#idleSince.set(agent, now);
    else this.#idleSince.delete(agent);

    if (agent.record) this.jobs.setAvailable(agent, agent.record.pool, idle);
    this.world.events.emit('agentChanged', agent);
    this.#scheduleSweep();
  }

  killAll(cause: Cause): void {
    for (const agent of this.#processes) agent.kill(cause);
  }

  #scheduleSweep(): void {
    if (this.#sweeping || this.#processes.size + this.#slots.size === 0) return;
    this.#sweeping = true;
    this.world.after(SWEEP_MS, () => {
      this.#sweep();
      this.#sweeping = false;
      this.#scheduleSweep();
    });
  }

  /** Pings come first, so that a stalled event loop makes no agent look silent. */
  #sweep(): void {
    const now = Date.now();
    for (const agent of this.#processes) agent.tick(now);
    const { unknownAfterMs, erroredAfterMs } = this.world.switches.heartbeat;
    for (const record of this.#slots) {
      const silentMs = now - record.lastPingAt;
      if (silentMs >= unknownAfterMs) setStatus(record, 'unknown');
      if (silentMs >= unknownAfterMs + erroredAfterMs) this.#giveUp(record, { cause: 'cut off', injected: true });
    }
    this.jobs.dispatchAll();
  }

  #onRevoked(token: AgentToken, by: ApiToken | undefined): void {
    const { noticed, record: fate } = this.world.switches.revocation;
    const cause = { cause: 'token revoked', injected: by?.foreign ?? true };
    for (const record of this.recordsOf(token.pool).filter((candidate) => candidate.token === token)) {
      this.jobs.interrupt(record, cause);
      if (fate === 'errored') this.#giveUp(record, cause);
      this.noteChange(record.process);
      if (noticed === 'atOnce') record.process.ping();
    }
  }

  #giveUp(record: AgentRecord, cause: Cause): void {
    if (!this.#slots.delete(record)) return;
    setStatus(record, 'errored');
    this.jobs.interrupt(record, cause);
    if (record.job) this.world.events.emit('jobLost', record.job);
    this.noteChange(record.process);
  }
}
