import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { ActionOnInvalid } from '@kubernetes/client-node/dist/config_types.js';
import { firstFew, messageOf } from '../observability/errors';
import { KubeClient } from '../provider/kube/client';

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

/** The person's own cluster. */
export interface Session {
  config: KubeConfig;
  /** Names the cluster in messages: `context "prod"`. */
  label: string;
  /** The context's own. */
  namespace: string;
  client: KubeClient;
}

/** Reads the files that kubectl would. Unlike kubectl, it has no cluster of last resort. */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigOptions, env = process.env): KubeConfig {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const paths =
    kubeconfig !== undefined ? [kubeconfig] : listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const present = paths.filter((path) => existsSync(path));
  if (present.length === 0) {
    throw new Error(`there is no kubeconfig at ${quoted(paths)}: name one with --kubeconfig or KUBECONFIG`);
  }

  const files = present.filter((path) => !isEmptyFile(path)).map(readFile);
  // A look-up takes the first entry of a name, which is also kubectl's rule for merging.
  const config = new KubeConfig();
  const current = context ?? files.map((file) => file.currentContext).find(Boolean) ?? '';
  config.loadFromOptions({
    clusters: files.flatMap(({ clusters }) => clusters),
    users: files.flatMap(({ users }) => users),
    contexts: files.flatMap(({ contexts }) => contexts),
    currentContext: current,
  });
  if (config.contexts.length === 0) throw new Error(`kubeconfig ${quoted(paths)} has no contexts`);
  if (!config.getContextObject(current)) {
    const problem = current ? `no context "${current}"` : 'no current context';
    throw new Error(`kubeconfig ${quoted(paths)} has ${problem}: choose one with --context`);
  }
  if (!URL.canParse(config.getCurrentCluster()?.server ?? '')) {
    throw new Error(`context "${current}" does not lead to a cluster with a valid server address`);
  }
  return config;
}

/** Runs `work` against the person's cluster, after any credential plugin has had its say. */
export async function withCluster<T>(options: KubeconfigOptions, work: (session: Session) => Promise<T>): Promise<T> {
  const config = loadKubeconfig(options);
  const label = `context "${config.currentContext}"`;
  await config.applyToHTTPSOptions({}).catch((error: unknown) => {
    // A plugin's complaint runs over several lines, and a JSON error would quote its output.
    const reason = error instanceof SyntaxError ? 'its plugin printed no credential' : messageOf(error);
    throw new Error(`cannot get credentials for ${label}: ${reason.trim().replace(/\s+/g, ' ')}`);
  });
  const client = new KubeClient(config);
  try {
    const namespace = config.getContextObject(config.currentContext)?.namespace ?? 'default';
    return await work({ config, label, namespace, client });
  } finally {
    await client.close();
  }
}

/** A pipe has no size either, but may have plenty to say. */
function isEmptyFile(path: string): boolean {
  const stats = statSync(path);
  return stats.isFile() && stats.size === 0;
}

function readFile(path: string): KubeConfig {
  const file = new KubeConfig();
  try {
    // One broken entry among many must not lock the person out of the others.
    file.loadFromFile(path, { onInvalidEntry: ActionOnInvalid.FILTER });
    return file;
  } catch (error) {
    const { code, mark } = error as { code?: string; mark?: { line: number } };
    const problem = code ? `cannot be read (${code})` : `is not valid${mark ? ` YAML at line ${mark.line + 1}` : ''}`;
    // eslint-disable-next-line preserve-caught-error -- the parser's message quotes the file, credentials included
    throw new Error(`kubeconfig "${path}" ${problem}`);
  }
}

function quoted(paths: string[]): string {
  return firstFew(paths.map((path) => `"${path}"`));
}
