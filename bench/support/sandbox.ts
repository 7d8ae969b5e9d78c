import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Sandbox, type SandboxOptions } from '../../src/sandbox/sandbox';

let executable: string | undefined;

/** Builds a private bundle once, so that a rebuild cannot change the code under a long run. */
export function builtExecutable(): string {
  if (executable) return executable;
  const folder = mkdtempSync(join(tmpdir(), 'tfagents-bench-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  execFileSync(process.execPath, ['scripts/build.mjs', join(folder, 'dist')], { stdio: 'inherit' });
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
  return (executable = join(folder, 'dist', 'tfagents.js'));
}

export async function withSandbox<T>(options: SandboxOptions, work: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const sandbox = await Sandbox.start({ executable: builtExecutable(), ...options });
  try {
    return await work(sandbox);
  } finally {
    await sandbox.stop();
  }
}
