import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import picocolors from 'picocolors';
import { findBinaries } from '../../sandbox/clusters/binaries';
import { playDemo, runSummary, startDemoSandbox } from '../../sandbox/demo';
import type { Sandbox } from '../../sandbox/sandbox';
import type { Scenario } from '../../sandbox/scenario';
import { redraw } from '../redraw';
import { summarizeAll } from '../status/fleet';
import { renderFleets } from '../status/table';

const FRAME_MS = 500;

export interface SandboxFlags {
  demo: boolean;
  exit?: boolean;
}

export async function runSandbox({ demo, exit }: SandboxFlags): Promise<void> {
  const startedAt = Date.now();
  const stamp = (text: string): string =>
    `${picocolors.dim(`${String(Math.round((Date.now() - startedAt) / 1_000)).padStart(3)}s`)} ${text}`;
  let started: Sandbox | undefined = undefined;
  // A sandbox that is still starting has no handle yet. Its watchdog ends its processes once we have gone.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.once(
      signal,
      () => void Promise.resolve(started?.stop()).finally(() => process.exit(128 + constants.signals[signal])),
    );
  }

  const { sandbox, scenario } = await startDemoSandbox({ progress: (step) => console.log(stamp(step)) });
  started = sandbox;
  try {
    console.log(await directions(sandbox, scenario));
    const screen = new Screen(scenario);
    const say = (caption: string): void => screen.say(stamp(picocolors.bold(caption)));
    void screen.follow();
    if (demo) await playDemo(scenario, say);
    await screen.draw();
    say(`${demo ? 'Done, with no run interrupted' : 'Ready'}${exit ? '' : '. The sandbox keeps running until Ctrl-C'}`);
    if (!exit) await new Promise(() => undefined);
  } finally {
    await sandbox.stop();
  }
  process.exit(0);
}

async function directions(sandbox: Sandbox, { hcp }: Scenario): Promise<string> {
  const width = Math.max(...sandbox.clusters.map(({ name }) => name.length));
  return [
    '',
    `Kubeconfigs, for ${(await findBinaries()).kubectl}:`,
    ...sandbox.clusters.map(
      ({ name, kubeconfigFile }) => `  ${name.padEnd(width)}  export KUBECONFIG=${kubeconfigFile}`,
    ),
    `HCP Terraform is simulated at ${hcp.address}. Try "kubectl get managed" or "tfagents status" on the hub.`,
    '',
  ].join('\n');
}

/** Captions scroll, and below them one table changes in place. In a pipe, the table is printed when it changes. */
class Screen {
  #table = '';
  #frame = '';

  constructor(private readonly scenario: Scenario) {}

  say(caption: string): void {
    if (process.stdout.isTTY) redraw(this.#frame, caption);
    else console.log(caption);
  }

  async follow(): Promise<never> {
    // The API server goes away under a frame only when the sandbox stops.
    for (; ; await sleep(FRAME_MS)) await this.draw().catch(() => undefined);
  }

  async draw(): Promise<void> {
    const { plane } = this.scenario;
    const lists = plane.types.filter(({ kind }) => kind === 'AgentFleet').map((type) => plane.client.list(type));
    const fleets = summarizeAll((await Promise.all(lists)).flatMap(({ items }) => items));
    const table = renderFleets(fleets, { color: picocolors.isColorSupported });
    const frame = table && `\n${table}\n\n${runSummary(this.scenario)}\n`;
    if (process.stdout.isTTY && frame !== this.#frame) redraw(frame);
    else if (table !== this.#table) console.log(frame);
    [this.#table, this.#frame] = [table, frame];
  }
}
