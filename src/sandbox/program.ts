import { LOOPBACK } from './clusters/ports';
import { answers, type Process } from './clusters/process';
import type { Workspace } from './clusters/workspace';

export interface Settings {
  flags?: string[];
  env?: Record<string, string>;
  /** The text of the kubeconfig that it runs with. */
  kubeconfig?: string;
}

export interface ProgramSpec {
  name: string;
  /** The bundle's entry point. */
  executable: string;
  /** The command, and the flags that it always gets. */
  args: string[];
  env: Record<string, string>;
}

/** The provider or the function, as a process of its own. Its address and its log last across restarts. */
export class Program {
  #process: Process | undefined;
  #paused = false;

  private constructor(
    private readonly workspace: Workspace,
    private readonly spec: ProgramSpec,
    private readonly metricsAddress: string,
    private settings: Settings,
  ) {}

  /** Starts nothing yet. */
  static async prepare(workspace: Workspace, spec: ProgramSpec, settings: Settings = {}): Promise<Program> {
    return new Program(workspace, spec, `${LOOPBACK}:${await workspace.port()}`, settings);
  }

  get name(): string {
    return this.spec.name;
  }

  /** Where it serves `/metrics`, `/healthz` and `/readyz`. */
  get url(): string {
    return `http://${this.metricsAddress}`;
  }

  get running(): boolean {
    return this.#process?.running ?? false;
  }

  /** Running, and not paused. */
  get responsive(): boolean {
    return this.running && !this.#paused;
  }

  get pid(): number | undefined {
    return this.running ? this.#process?.pid : undefined;
  }

  /** The exit code of its latest start, or the signal that ended it. */
  get exited(): Promise<number | string | undefined> {
    return Promise.resolve(this.#process?.exited);
  }

  /** Starts it without waiting. Each setting that is given stays for later starts. */
  launch(changes: Settings = {}): Process {
    const { name, executable, args, env } = this.spec;
    if (this.running) throw new Error(`${name} is running already`);
    const { flags = [], kubeconfig, env: more } = (this.settings = { ...this.settings, ...changes });
    this.#paused = false;
    return (this.#process = this.workspace.spawn({
      name,
      file: process.execPath,
      args: [executable, ...args, `--metrics-address=${this.metricsAddress}`, ...flags],
      env: {
        ...env,
        ...(kubeconfig && { KUBECONFIG: this.workspace.write(`${name}.kubeconfig`, kubeconfig) }),
        ...more,
      },
    }));
  }

  async start(changes?: Settings): Promise<void> {
    await this.launch(changes).ready(() => answers(`${this.url}/readyz`));
  }

  /** Sends SIGTERM and waits for the exit. */
  async stop(): Promise<number | string | undefined> {
    return this.#process?.end('SIGTERM');
  }

  async kill(): Promise<void> {
    await this.#process?.end('SIGKILL');
  }

  async restart(changes?: Settings): Promise<void> {
    await this.stop();
    await this.start(changes);
  }

  pause(): void {
    this.#process?.signal('SIGSTOP');
    this.#paused = true;
  }

  resume(): void {
    this.#process?.signal('SIGCONT');
    this.#paused = false;
  }

  log(): string {
    return this.#process?.log() ?? '';
  }

  async metrics(): Promise<string> {
    const response = await fetch(`${this.url}/metrics`, { signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(`${this.name} answered ${response.status} for its metrics`);
    return response.text();
  }
}
