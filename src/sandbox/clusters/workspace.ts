import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Certificate } from './certificate';
import { type Reservation, reservePort } from './ports';
import { type Command, Process } from './process';

/**
 * Each line of input lists the processes that are running. The input ends when the parent does, by whatever means,
 * which no exit handler can promise.
 */
const WATCHDOG = `
while read -r line; do running=$line; done
if [ -n "$running" ]; then kill -9 $running; sleep 1; fi
rm -rf "$1"`;

/** A temporary folder, with ports and child processes. None of them outlives this process, even if it is killed. */
export class Workspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'tfagents-'));
  readonly #processes = new Set<Process>();
  readonly #ports: Reservation[] = [];
  readonly #watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'tfagents-watchdog', this.folder], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  #closed: Promise<void> | undefined;

  /** Returns the file's path. */
  write(name: string, text: string): string {
    this.#assertOpen();
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o600 });
    return path;
  }

  /** Lays a certificate out as Crossplane does, and returns the folder. */
  writeCertificate(folder: string, { cert, key }: Certificate): string {
    this.write(join(folder, 'ca.crt'), cert);
    this.write(join(folder, 'tls.crt'), cert);
    return dirname(this.write(join(folder, 'tls.key'), key));
  }

  async port(): Promise<number> {
    const reservation = await reservePort();
    this.#ports.push(reservation);
    return reservation.port;
  }

  spawn(command: Command): Process {
    this.#assertOpen();
    const child = new Process(command, join(this.folder, `${command.name}.log`));
    this.#processes.add(child);
    this.#tellWatchdog();
    void child.exited.then(() => {
      this.#processes.delete(child);
      this.#tellWatchdog();
    });
    return child;
  }

  /** Kills outright: nothing here has state worth saving. */
  close(): Promise<void> {
    return (this.#closed ??= (async () => {
      await Promise.all([...this.#processes].map((child) => child.end()));
      for (const { release } of this.#ports) release();
      this.#watchdog.stdin.end();
      await once(this.#watchdog, 'exit');
    })());
  }

  #tellWatchdog(): void {
    this.#watchdog.stdin.write(`${[...this.#processes].flatMap(({ pid }) => pid ?? []).join(' ')}\n`);
  }

  #assertOpen(): void {
    if (this.#closed) throw new Error('the sandbox has stopped');
  }
}
