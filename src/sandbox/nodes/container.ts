import type * as k8s from '@kubernetes/client-node';
import type { Wire } from '../../provider/kube/objects';
import type { SimulatedAgent } from '../hcp/model/agent';
import type { Cause } from '../hcp/model/records';
import { attempt, type ContainerSpec, MissingInput, type PodInputs, type Values } from './pod-inputs';
import type { NodeSettings } from './settings';

export const AGENT_CONTAINER = 'tfc-agent';
const MAX_BACKOFF_FACTOR = 30;
const KILLED = 137;

type State = Wire<k8s.V1ContainerState>;

/** A `sidecar` is an init container with `restartPolicy: Always`. */
export type Role = 'init' | 'sidecar' | 'main';

export interface Runtime {
  settings: NodeSettings;
  inputs: PodInputs;
  startAgent: (env: Values) => SimulatedAgent;
  /** Asks for another step at that time. */
  wakeAt: (time: number) => void;
}

/** One container. The agent's runs a simulated agent, an init container ends at once, and others run until stopped. */
export class Container {
  state: State = { waiting: { reason: 'ContainerCreating' } };
  /** The environment of its latest start. */
  env: Values | undefined;
  agent: SimulatedAgent | undefined;

  #lastState: State = {};
  #starts = 0;
  #ignoresSignal = false;
  #startedAt = 0;
  #quickExits = 0;
  #restartAt = 0;
  #pullFailedAt: number | undefined;

  constructor(
    readonly spec: ContainerSpec,
    readonly role: Role,
    private readonly restartPolicy: string,
  ) {}

  get status(): Wire<k8s.V1ContainerStatus> {
    const { running, terminated } = this.state;
    return {
      name: this.spec.name,
      image: this.spec.image ?? '',
      imageID: '',
      state: this.state,
      lastState: this.#lastState,
      started: running !== undefined,
      ready: this.role === 'init' ? terminated?.exitCode === 0 : running !== undefined,
      restartCount: Math.max(0, this.#starts - 1),
    };
  }

  get hasStarted(): boolean {
    return this.#starts > 0;
  }

  /** Starts or restarts it as far as its policy, its back-off and its inputs allow. */
  run(runtime: Runtime): void {
    for (;;) {
      this.#noticeExit();
      const { terminated, running } = this.state;
      if (running || (terminated && !this.#restarts(terminated.exitCode))) return;
      if (terminated) this.#backOff(runtime.settings);
      if (Date.now() < this.#restartAt) return runtime.wakeAt(this.#restartAt);
      if (!this.#start(runtime)) return;
    }
  }

  /** Sends SIGTERM, once however often it is called. */
  stop(): void {
    if (!this.agent?.draining) this.agent?.terminate();
    this.#noticeExit();
    if (this.state.running && !this.agent && !this.#ignoresSignal) this.#end(0);
    if (this.state.waiting) this.#abandon();
  }

  kill(cause: Cause): void {
    this.agent?.kill(cause);
    this.#noticeExit();
    if (this.state.running) this.#end(KILLED);
  }

  #restarts(exitCode: number): boolean {
    if (this.role === 'sidecar') return true;
    if (this.restartPolicy === 'Never') return false;
    return exitCode !== 0 || (this.restartPolicy === 'Always' && this.role === 'main');
  }

  /** As with the kubelet, the first restart is immediate, and a long healthy spell clears the record. */
  #backOff({ backoffMs }: NodeSettings): void {
    if (Date.now() - this.#startedAt > 2 * MAX_BACKOFF_FACTOR * backoffMs) this.#quickExits = 0;
    const factor = Math.min(2 ** (this.#quickExits - 1), MAX_BACKOFF_FACTOR);
    const delayMs = this.#quickExits++ === 0 ? 0 : Math.max(1, backoffMs * factor);
    this.#restartAt = Date.now() + delayMs;
    this.#lastState = this.state;
    this.#wait('CrashLoopBackOff', `back-off ${delayMs / 1_000}s restarting failed container=${this.spec.name}`);
  }

  #start({ settings, inputs, startAgent, wakeAt }: Runtime): boolean {
    const { image = '', name } = this.spec;
    if (settings.unpullableImages.some((part) => image.includes(part))) {
      const backOffAt = (this.#pullFailedAt ??= Date.now()) + settings.backoffMs;
      if (Date.now() >= backOffAt) return this.#wait('ImagePullBackOff', `Back-off pulling image "${image}"`);
      wakeAt(backOffAt);
      return this.#wait('ErrImagePull', `failed to pull and unpack image "${image}": not found`);
    }
    const env = attempt(() => inputs.environment(this.spec));
    if (env instanceof MissingInput) return this.#wait('CreateContainerConfigError', env.message);

    this.env = env;
    this.agent = undefined;
    this.#ignoresSignal = settings.stubbornImages.some((part) => image.includes(part));
    this.#starts++;
    this.#startedAt = Date.now();
    this.state = { running: { startedAt: kubeTime() } };
    if (settings.crashingImages.some((part) => image.includes(part))) this.#end(1);
    else if (this.role === 'init') this.#end(0);
    else if (name === AGENT_CONTAINER) this.agent = startAgent(env);
    return true;
  }

  #wait(reason: string, message: string): false {
    this.state = { waiting: { reason, message } };
    return false;
  }

  #noticeExit(): void {
    if (this.state.running && this.agent?.exitCode !== undefined) this.#end(this.agent.exitCode);
  }

  #end(exitCode: number): void {
    const reason = exitCode === 0 ? 'Completed' : 'Error';
    this.state = { terminated: { exitCode, reason, startedAt: this.state.running?.startedAt, finishedAt: kubeTime() } };
  }

  #abandon(): void {
    this.state = { terminated: this.#lastState.terminated ?? { exitCode: KILLED, reason: 'ContainerStatusUnknown' } };
  }
}

/** Now, in the whole seconds that Kubernetes keeps. */
export function kubeTime(): string {
  return new Date().toISOString().replace(/\.\d+/, '');
}
