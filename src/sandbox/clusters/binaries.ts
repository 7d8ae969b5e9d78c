import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const KUBERNETES_VERSION = '1.34';

/** Programs that conda-forge supplies together. */
export interface Toolset<Program extends string> {
  /** Also names its folder in the cache. */
  title: string;
  programs: readonly Program[];
  packages: string[];
}

const KUBERNETES = {
  title: `Kubernetes ${KUBERNETES_VERSION}`,
  programs: ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'] as const,
  packages: [`kubernetes-server=${KUBERNETES_VERSION}`, `kubernetes-client=${KUBERNETES_VERSION}`, 'etcd'],
};

export type Binaries = Record<(typeof KUBERNETES.programs)[number], string>;
export type Progress = (step: string) => void;

export function findBinaries(progress?: Progress, env = process.env): Promise<Binaries> {
  return findPrograms(KUBERNETES, progress, env);
}

/** Looks in `KUBEBUILDER_ASSETS`, on `PATH` and in the cache, and fills the cache from conda-forge if any is missing. */
export async function findPrograms<Program extends string>(
  { title, programs, packages }: Toolset<Program>,
  progress?: Progress,
  env = process.env,
): Promise<Record<Program, string>> {
  const path = env.PATH?.split(delimiter) ?? [];
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tfagents');
  const prefix = join(cache, title.toLowerCase().replaceAll(' ', '-'));
  const folders = [env.KUBEBUILDER_ASSETS, ...path, join(prefix, 'bin')];
  const missing = (): string[] => programs.filter((program) => !which(program, folders));

  if (missing().length > 0) {
    const installer = INSTALLERS.map((name) => which(name, path)).find(Boolean);
    if (!installer) {
      throw new Error(
        `cannot find ${missing().join(', ')}: install micromamba, mamba or conda so that ${title} can be fetched, ` +
          'or put it on PATH or in the folder that KUBEBUILDER_ASSETS names',
      );
    }
    progress?.(`Fetching ${title} from conda-forge into ${cache}, once`);
    await install(installer, packages, cache, prefix);
    if (missing().length > 0) throw new Error(`${prefix} lacks ${missing().join(', ')}: remove it and try again`);
  }
  return Object.fromEntries(programs.map((program) => [program, which(program, folders)])) as Record<Program, string>;
}

/** Installs privately and publishes with one symbolic link, so that nobody sees half an installation. */
async function install(installer: string, packages: string[], cache: string, prefix: string): Promise<void> {
  await mkdir(cache, { recursive: true });
  const attempt = await mkdtemp(`${prefix}-`);
  const environment = join(attempt, 'env');
  const downloads = join(attempt, 'downloads');
  try {
    await promisify(execFile)(
      installer,
      ['create', '--yes', '--quiet', '--prefix', environment, '--override-channels', '-c', 'conda-forge', ...packages],
      // Installers that share a download folder trip over each other.
      { env: { ...process.env, CONDA_PKGS_DIRS: downloads } },
    );
    await rm(downloads, { recursive: true, force: true });
    await symlink(environment, prefix);
  } catch (error) {
    await rm(attempt, { recursive: true, force: true });
    const { code, stderr, message } = error as NodeJS.ErrnoException & { stderr?: string };
    if (code === 'EEXIST') return;
    const reason = (stderr?.trim() || message).split('\n').at(-1);
    // eslint-disable-next-line preserve-caught-error -- the cause's message is the installer's whole output
    throw new Error(`${basename(installer)} cannot install ${packages.join(', ')} from conda-forge: ${reason}`);
  }
}

function which(program: string, folders: (string | undefined)[]): string | undefined {
  return folders.flatMap((folder) => (folder ? join(folder, program) : [])).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
