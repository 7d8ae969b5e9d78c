import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { Workspace } from '../../src/sandbox/clusters/workspace';

declare module 'vitest' {
  interface ProvidedContext {
    executable: string;
  }
}

/** Builds the bundle into a private folder, so that runs in one checkout do not disturb each other. */
export default async function build(project: TestProject): Promise<() => Promise<void>> {
  const workspace = new Workspace();
  const folder = join(workspace.folder, 'dist');
  workspace.write('package.json', JSON.stringify({ type: 'module' }));
  const bundle = (): void => {
    execFileSync(process.execPath, ['scripts/build.mjs', folder], { cwd: project.config.root, stdio: 'inherit' });
  };
  try {
    bundle();
  } catch (error) {
    await workspace.close();
    throw error;
  }
  project.onTestsRerun(bundle);
  project.provide('executable', join(folder, 'tfagents.js'));
  return () => workspace.close();
}
