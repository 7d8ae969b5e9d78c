import { isDeleting, type Pod } from '../../provider/kube/objects';
import type { SimulatedAgent } from '../hcp/model/agent';
import type { Cause } from '../hcp/model/records';
import { startAgentAt } from '../hcp/simulator';
import { AGENT_CONTAINER, Container, type Runtime } from './container';
import { attempt, MissingInput, PodInputs, type Sources, type Values } from './pod-inputs';
import { isTerminal, kubeletStatus, unschedulableStatus } from './pod-status';
import { PodWriter, type WriterContext } from './pod-writer';
import type { NodeSettings } from './settings';

/** A Pod that starts sooner than this is spared the write that says ContainerCreating. */
const QUIET_STARTUP_MS = 1_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** What a Pod needs from the nodes that it runs on. */
export interface Host extends WriterContext, Sources {
  nodeName: string;
  settings: () => NodeSettings;
  /** Why the Pod does not fit, if it does not. */
  whyUnschedulable: (pod: SimulatedPod) => string | undefined;
  /** Runs after every step. */
  onStep: (pod: SimulatedPod) => void;
}

/** One Pod's life on the node. `step` looks at everything afresh, so it is safe to call at any time. */
export class SimulatedPod {
  /** The files of its Secret and ConfigMap volumes, by volume name and path, once they are mounted. */
  volumes: Record<string, Values> | undefined;
  /** Every agent that it has run, the latest last. */
  readonly agents: SimulatedAgent[] = [];
  readonly containers: Container[];

  readonly #writer: PodWriter;
  #boundAt: number | undefined;
  #deletedAt: number | undefined;
  #gone = false;
  #timer: NodeJS.Timeout | undefined;
  #wakeAt = Infinity;

  constructor(
    /** The Pod as last seen on the API server. */
    public object: Pod,
    private readonly host: Host,
  ) {
    const { initContainers = [], containers = [], restartPolicy = 'Always', nodeName } = object.spec ?? {};
    this.containers = [
      ...initContainers.map((spec) => new Container(spec, spec.restartPolicy ? 'sidecar' : 'init', restartPolicy)),
      ...containers.map((spec) => new Container(spec, 'main', restartPolicy)),
    ];
    this.#writer = new PodWriter(object.metadata, host, () => this.step());
    this.#writer.wanted.node = this.#writer.written.node = nodeName;
  }

  get name(): string {
    return this.object.metadata.name;
  }

  get agent(): SimulatedAgent | undefined {
    return this.agents.at(-1);
  }

  /** The agent container's environment, once it has started. */
  get env(): Values | undefined {
    return this.#agentContainer?.env;
  }

  /** The agent token that it runs with, or else the one that it would start with. */
  get agentToken(): string | undefined {
    if (this.env) return this.env.TFC_AGENT_TOKEN;
    const variable = this.#agentContainer?.spec.env?.findLast(({ name }) => name === 'TFC_AGENT_TOKEN');
    const token = variable && attempt(() => this.#inputs.variable(variable));
    return token instanceof MissingInput ? undefined : token;
  }

  /** Nothing runs in it, and nothing will again. */
  get ended(): boolean {
    return this.#gone || isTerminal(this.#writer.wanted.status) || isTerminal(this.object.status);
  }

  get scheduled(): boolean {
    return this.#writer.wanted.node !== undefined;
  }

  get #agentContainer(): Container | undefined {
    return this.containers.find(({ spec }) => spec.name === AGENT_CONTAINER);
  }

  get #inputs(): PodInputs {
    const { object, host } = this;
    return new PodInputs({ ...object, spec: object.spec && { ...object.spec, nodeName: host.nodeName } }, host);
  }

  step(): void {
    if (this.#gone) return;
    clearTimeout(this.#timer);
    this.#wakeAt = Infinity;
    const settings = this.host.settings();
    if (settings.dark) this.#kill({ cause: 'region went dark', injected: true });
    else if (!this.ended) this.#advance(settings);
    if (this.ended && isDeleting(this.object)) this.#writer.wanted.removed = true;
    if (this.#wakeAt < Infinity) {
      this.#timer = setTimeout(() => this.step(), Math.min(this.#wakeAt - Date.now(), LONGEST_TIMER_MS));
    }
    void this.#writer.flush();
    this.host.onStep(this);
  }

  /** The node under it dies: its agent says nothing, and the Pod is taken away. */
  async loseNode(): Promise<void> {
    this.#kill({ cause: 'node lost', injected: true });
    if (!this.ended) this.#stop();
    this.#writer.wanted.removed = true;
    this.step();
    await this.#writer.flush();
  }

  /** Ends it without another write, because the object is gone or the nodes are stopping. */
  discard(cause: Cause): void {
    this.#gone = this.#writer.written.removed = true;
    clearTimeout(this.#timer);
    this.#kill(cause);
  }

  #advance(settings: NodeSettings): void {
    const { wanted, written } = this.#writer;
    this.agent?.setConnected(!settings.egressBlocked);
    if (isDeleting(this.object)) return this.#shutDown();
    if (!this.scheduled) {
      const why = this.host.whyUnschedulable(this);
      wanted.node = why ? undefined : this.host.nodeName;
      // Binding clears the condition, so a write of it that is still due must not follow.
      wanted.status = why ? unschedulableStatus(why, wanted.status) : undefined;
    }
    if (!written.node) return;

    const startAt = (this.#boundAt ??= Date.now()) + settings.startupMs;
    if (!this.volumes && Date.now() < startAt) {
      this.#wake(startAt);
      if (settings.startupMs < QUIET_STARTUP_MS) return;
    } else if (this.#mount()) this.#runContainers(settings);
    this.#report();
  }

  #mount(): boolean {
    const volumes = attempt(() => this.#inputs.volumes());
    if (!(volumes instanceof MissingInput)) this.volumes = volumes;
    return this.volumes !== undefined;
  }

  #runContainers(settings: NodeSettings): void {
    const runtime: Runtime = {
      settings,
      inputs: this.#inputs,
      startAgent: (env) => this.#startAgent(env, settings),
      wakeAt: (time) => this.#wake(time),
    };
    const main = this.containers.filter(({ role }) => role === 'main');
    for (const container of this.containers) {
      container.run(runtime);
      if (container.role === 'main' || container.status.ready || main[0]?.hasStarted) continue;
      if (container.state.terminated) return this.#stop();
      for (const blocked of main) blocked.state = { waiting: { reason: 'PodInitializing' } };
      return;
    }
    if (main.every(({ state }) => state.terminated)) this.#stop();
  }

  #startAgent(env: Values, { egressBlocked }: NodeSettings): SimulatedAgent {
    const agent = startAgentAt(env.TFC_ADDRESS, {
      token: env.TFC_AGENT_TOKEN ?? '',
      name: env.TFC_AGENT_NAME,
      single: /^(1|t|true)$/i.test(env.TFC_AGENT_SINGLE ?? ''),
      cutOff: egressBlocked,
      onExit: () => queueMicrotask(() => this.step()),
    });
    this.agents.push(agent);
    return agent;
  }

  #shutDown(): void {
    // A later delete can shorten the grace period, which still counts from the first.
    const graceSeconds = this.object.metadata.deletionGracePeriodSeconds ?? 0;
    const killAt = (this.#deletedAt ??= Date.now()) + graceSeconds * 1_000;
    if (Date.now() < killAt) this.#wake(killAt);
    else this.#kill({ cause: graceSeconds === 0 ? 'Pod force-deleted' : 'grace period expired', injected: false });
    this.#stop();
  }

  /** Native sidecars are stopped only after everything else has ended. */
  #stop(): void {
    const others = this.containers.filter(({ role }) => role !== 'sidecar');
    for (const container of others) container.stop();
    if (others.every(({ state }) => state.terminated)) for (const container of this.containers) container.stop();
    this.#report();
  }

  #kill(cause: Cause): void {
    for (const container of this.containers) container.kill(cause);
  }

  #report(): void {
    const { wanted } = this.#writer;
    wanted.status = this.scheduled ? kubeletStatus(this.containers, wanted.status) : { phase: 'Failed' };
  }

  #wake(time: number): void {
    this.#wakeAt = Math.min(this.#wakeAt, time);
  }
}
