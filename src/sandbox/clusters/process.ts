import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { eventually } from './wait';

const START_TIMEOUT_MS = 180_000;

export interface Command {
  /** Names the log file and appears in errors. Processes of one name share a log. */
  name: string;
  file: string;
  args: string[];
  /** The whole environment: nothing is inherited, so no child finds the user's own cluster, tokens or proxy. */
  env?: Record<string, string>;
}

/** A child whose output goes to a file. */
export class Process {
  /** Its exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  readonly #child: ChildProcess;
  readonly #ended = new AbortController();

  constructor(
    private readonly command: Command,
    readonly logFile: string,
  ) {
    const output = openSync(logFile, 'a');
    // Its own process group keeps Ctrl-C away, which leaves the order of shutdown to the parent.
    this.#child = spawn(command.file, command.args, {
      env: command.env ?? {},
      stdio: ['ignore', output, output],
      detached: true,
    });
    closeSync(output);
    this.exited = new Promise<number | string>((resolve) => {
      this.#child.once('error', (error) => resolve(error.message));
      this.#child.once('exit', (code, signal) => resolve(code ?? String(signal)));
    }).then((outcome) => {
      this.#ended.abort(new Error(`it ended (${outcome})`));
      return outcome;
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  get running(): boolean {
    return !this.#ended.signal.aborted;
  }

  log(): string {
    return readFileSync(this.logFile, 'utf8');
  }

  /** Waits for `check`, but not for a process that has ended. */
  async ready(check: () => unknown): Promise<void> {
    await eventually(check, { timeoutMs: START_TIMEOUT_MS, signal: this.#ended.signal }).catch((cause: unknown) => {
      const lastLine = this.log().trim().split('\n').at(-1);
      throw new Error(`${this.command.name} did not start${lastLine ? ` (it last said: ${lastLine})` : ''}`, { cause });
    });
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  end(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | string> {
    this.signal(signal);
    // A paused process handles no signal.
    this.signal('SIGCONT');
    return this.exited;
  }
}

/** Turns `{a: 1}` into `['--a=1']`. */
export function flags(values: Record<string, string | number | boolean>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}

/** A readiness check for `Process.ready`. */
export async function answers(url: string): Promise<boolean> {
  const response = await fetch(url, { signal: AbortSignal.timeout(5_000) });
  await response.arrayBuffer();
  return response.ok;
}
