import { execFile } from 'node:child_process';
import { findBinaries } from '../../src/sandbox/clusters/binaries';

/** Runs the real kubectl as a cluster's administrator. It resolves whatever the exit code. */
export async function kubectl(sandbox, args, input = '') {
  const { kubectl: file } = await findBinaries();
  const flags = [
    '--kubeconfig',
    sandbox.controlPlane().cluster.kubeconfigFile,
    '--cache-dir',
    sandbox.workspace.folder,
  ];
  return new Promise((resolve) => {
    const child = execFile(file, [...flags, ...args], (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr }),
    );
    child.stdin.on('error', () => undefined).end(input);
  });
}
