import type { AgentRecord, Cause, Job } from './records';
import type { Registry } from './registry';

const KILLED = 137;

export interface AgentOptions {
  /** An agent token's secret. */
  token: string;
  name?: string;
  /** Exit after one job. */
  single?: boolean;
  /** Start without a network. */
  cutOff?: boolean;
  /** May run before the constructor returns, when registration is refused. */
  onExit?: (code: number) => void;
}

/** One `tfc-agent` process. With no registry, as for an address that nothing serves, it runs and never registers. */
export class SimulatedAgent {
  readonly name: string | undefined;
  readonly single: boolean;
  record: AgentRecord | undefined;
  job: Job | undefined;
  exitCode: number | undefined;
  /** It has had its SIGTERM. */
  draining = false;

  readonly #options: AgentOptions;
  readonly #registry: Registry | undefined;
  #connected: boolean;
  #workDone = false;
  #contactedAt = 0;

  constructor(registry: Registry | undefined, options: AgentOptions) {
    this.name = options.name;
    this.single = options.single ?? false;
    this.#options = options;
    this.#registry = registry;
    this.#connected = !options.cutOff;
    this.ping();
    registry?.noteChange(this);
  }

  get running(): boolean {
    return this.exitCode === undefined;
  }

  /** Running, registered, in touch with the service and accepted by it. */
  get live(): boolean {
    return this.running && this.#connected && this.record !== undefined && !!this.#registry?.accepts(this.record);
  }

  /** SIGTERM. The first lets the job finish; a second ends the process at once. */
  terminate(): void {
    if (!this.running) return;
    if (this.draining) return this.kill({ cause: 'second SIGTERM', injected: false });
    const registry = this.#registry;
    if (registry?.world.switches.draining === 'racesSignal' && this.record && this.live && !this.job) {
      registry.jobs.handOver(this, this.record.pool);
    }
    this.draining = true;
    if (this.job) registry?.noteChange(this);
    else this.#leave(registry?.world.switches.exitCodes.signal ?? 0);
  }

  /** SIGKILL. The service is told nothing, so the record keeps its status until it times out. */
  kill(cause: Cause = { cause: 'SIGKILL', injected: true }): void {
    if (!this.running) return;
    if (this.record) this.#registry?.jobs.interrupt(this.record, cause);
    this.#exit(KILLED);
  }

  /** Cuts the agent off from the network, or lets it back. Its job goes on, and is reported on its return. */
  setConnected(connected: boolean): void {
    if (connected === this.#connected || !this.running) return;
    this.#connected = connected;
    this.ping();
    this.#registry?.noteChange(this);
  }

  /** For the registry: pings, or tries again to register, when that is due. */
  tick(now: number): void {
    if (!this.#registry) return;
    const { heartbeat, agentLimit } = this.#registry.world.switches;
    if (now - this.#contactedAt >= (this.record ? heartbeat.intervalMs : agentLimit.retryMs)) this.ping();
  }

  /** For the queue: starts a job. */
  take(job: Job): void {
    this.job = job;
    this.#workDone = false;
    if (this.record) this.record.job = job;
    this.ping();
    this.#registry?.noteChange(this);
  }

  /** For the queue: the job's time is up. */
  workDone(): void {
    this.#workDone = true;
    this.ping();
  }

  /** Tells the service where it stands, and acts on the answer. */
  ping(): void {
    const registry = this.#registry;
    if (!registry || !this.running || !this.#connected) return;
    this.#contactedAt = Date.now();
    const { revocation, exitCodes } = registry.world.switches;
    if (!this.record) this.#register(registry);
    else if (!registry.accepts(this.record)) {
      if (!(revocation.jobContinues && this.job && !this.#workDone)) this.#exit(exitCodes.revoked);
    } else if (this.job && this.#workDone) this.#report(registry, this.record, this.job);
    else registry.ping(this.record, this.job ? 'busy' : 'idle');
  }

  #register(registry: Registry): void {
    const answer = registry.register(this, this.#options.token);
    const { agentLimit, exitCodes } = registry.world.switches;
    if (typeof answer === 'object') {
      this.record = answer;
      registry.noteChange(this);
    } else if (answer === 'unauthorized' || agentLimit.refusedAgent === 'exits') this.#exit(exitCodes.refused);
  }

  #report(registry: Registry, record: AgentRecord, job: Job): void {
    this.job = record.job = undefined;
    const { exitCodes } = registry.world.switches;
    if (this.draining || this.single) this.#leave(this.draining ? exitCodes.signal : exitCodes.singleJob);
    else {
      registry.ping(record, 'idle');
      registry.noteChange(this);
    }
    registry.jobs.report(job);
  }

  #leave(code: number): void {
    if (this.record && this.live) this.#registry?.ping(this.record, 'exited');
    this.#exit(code);
  }

  #exit(code: number): void {
    this.exitCode = code;
    this.job = undefined;
    this.#registry?.noteChange(this);
    this.#options.onExit?.(code);
  }
}
