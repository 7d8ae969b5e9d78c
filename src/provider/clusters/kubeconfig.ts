import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse } from 'yaml';
import * as z from 'zod';
import { explain } from '../../../apis/rules';

const optionalText = z.string().nullish();
const entries = <T extends z.ZodRawShape>(shape: T): z.ZodArray<z.ZodObject<T & { name: z.ZodString }>> =>
  z.array(z.object({ ...shape, name: z.string() }));

const kubeconfig = z.object({
  'current-context': optionalText,
  contexts: entries({ context: z.object({ cluster: z.string(), user: z.string() }) }),
  clusters: entries({
    cluster: z.looseObject({
      server: z.url({ protocol: /^https?$/ }),
      'certificate-authority-data': optionalText,
      'tls-server-name': optionalText,
      'insecure-skip-tls-verify': z.boolean().nullish(),
      'proxy-url': optionalText,
    }),
  }),
  users: entries({
    user: z.looseObject({
      token: optionalText,
      'client-certificate-data': optionalText,
      'client-key-data': optionalText,
      username: optionalText,
      password: optionalText,
    }),
  }),
});

/** These run a program or read a file as the provider. Dropping `as` would act with more rights than were meant. */
const REFUSED = [
  'exec',
  'auth-provider',
  'tokenFile',
  'token-file',
  'client-certificate',
  'client-key',
  'certificate-authority',
  'as',
];

/** Reads a kubeconfig that may come from a tenant. Only inline credentials reach the client library. */
export function inlineKubeConfig(text: string): KubeConfig {
  const parsed = kubeconfig.safeParse(yamlOf(text));
  if (!parsed.success) throw new Error(`its Secret holds no valid kubeconfig: ${explain(parsed.error)}`);
  const { contexts, clusters, users, 'current-context': current } = parsed.data;
  const only = contexts.length === 1 ? contexts[0] : undefined;
  const context = (current ? contexts.find(({ name }) => name === current) : only)?.context;
  const cluster = clusters.find(({ name }) => name === context?.cluster)?.cluster;
  const user = users.find(({ name }) => name === context?.user)?.user;
  if (!cluster || !user) throw new Error("its kubeconfig's current-context does not lead to a cluster and a user");
  const refused = REFUSED.find((field) => user[field] ?? cluster[field]);
  if (refused) {
    throw new Error(
      `its kubeconfig uses "${refused}", but may hold inline credentials only; see tfagents cluster-access`,
    );
  }

  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: 'cluster',
      server: cluster.server,
      caData: cluster['certificate-authority-data'] ?? undefined,
      tlsServerName: cluster['tls-server-name'] ?? undefined,
      skipTLSVerify: cluster['insecure-skip-tls-verify'] ?? false,
      proxyUrl: cluster['proxy-url'] ?? undefined,
    },
    {
      name: 'user',
      token: user.token?.trim(),
      certData: user['client-certificate-data'] ?? undefined,
      keyData: user['client-key-data'] ?? undefined,
      username: user.username ?? undefined,
      password: user.password ?? undefined,
    },
  );
  return config;
}

/** The parser's own errors and warnings quote the text, credentials included. */
function yamlOf(text: string): unknown {
  try {
    return parse(text, { logLevel: 'error' });
  } catch {
    throw new Error('its Secret holds no valid kubeconfig: it is not YAML');
  }
}

const tokenClaims = z.object({ sub: z.string(), 'kubernetes.io/serviceaccount/secret.name': z.string().optional() });

/** The ServiceAccount, and the Secret if there is one, that a kubeconfig's token comes from in this namespace. */
export function identityNames(config: KubeConfig, namespace: string): string[] {
  const payload = Buffer.from(config.getCurrentUser()?.token?.split('.')[1] ?? '', 'base64url').toString();
  try {
    const claims = tokenClaims.parse(JSON.parse(payload));
    const [, , home, account] = claims.sub.split(':');
    const names = [account, claims['kubernetes.io/serviceaccount/secret.name']];
    return home === namespace ? names.filter((name) => name !== undefined) : [];
  } catch {
    return []; // It is some other kind of credential, which no Pod can name.
  }
}
