import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '../../src/sandbox/hcp/model/records';
import { isFinal } from '../../src/sandbox/hcp/model/run-statuses';
import type { Simulator } from '../../src/sandbox/hcp/simulator';
import { POOL } from './changes';
import type { Dice } from './dice';

const TICK_MS = 100;
const WAVE_MS = 10_000;
/** How many workspaces are at work in a wave. The quiet ones let the fleet shrink. */
const WAVES = [2, 12, 24, 32, 40];
/** With nothing finished for this long, the fleet has stopped serving. */
const STALL_MS = 120_000;

/** Queues `count` runs in waves, and returns them when all have ended or the fleet has stalled. */
export async function runWaves(hcp: Simulator, dice: Dice, count: number): Promise<Run[]> {
  // Drawn beforehand, so that the seed decides them and the timing does not. The long applies span several changes.
  const lengths = Array.from({ length: count }, () => ({
    planMs: dice.between(100, 600),
    applyMs: dice.oneIn(25) ? dice.between(8_000, 16_000) : dice.between(200, 1_500),
  }));
  const runs: Run[] = [];
  const latest = new Map<string, Run>();
  let wave = { workspaces: 0, until: 0 };
  let progress = { ended: 0, at: Date.now() };
  while (progress.ended < count && Date.now() - progress.at < STALL_MS) {
    if (Date.now() > wave.until) wave = { workspaces: dice.pick(WAVES), until: Date.now() + WAVE_MS };
    for (let index = 0; index < wave.workspaces && runs.length < count; index++) {
      const workspace = `workspace-${index}`;
      if (!isFinal(latest.get(workspace)?.status ?? 'applied')) continue;
      const run = hcp.queueRun({ pool: POOL, workspace, ...lengths[runs.length] });
      latest.set(workspace, run);
      runs.push(run);
    }
    await sleep(TICK_MS);
    const ended = runs.filter(({ status }) => isFinal(status)).length;
    if (ended > progress.ended) progress = { ended, at: Date.now() };
  }
  return runs;
}
