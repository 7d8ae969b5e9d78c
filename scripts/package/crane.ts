import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findPrograms } from '../../src/sandbox/clusters/binaries';

const CRANE = { title: 'crane 0.21', programs: ['crane'] as const, packages: ['crane=0.21'] };

export async function findCrane(): Promise<string> {
  return (await findPrograms(CRANE, console.error)).crane;
}

/** Runs crane, which does all the talking to registries and knows the user's logins. Returns what it prints. */
export async function crane(...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(await findCrane(), args, { maxBuffer: Infinity }).catch(
    ({ stderr, message }: { stderr?: string; message: string }) => {
      // Its progress comes first, on the same stream.
      const reason = (stderr?.split(/^Error: /m).at(-1) || message).trim().replace(/\s+/g, ' ');
      throw new Error(`crane ${args[0]} failed: ${reason}`);
    },
  );
  return stdout.trim();
}
