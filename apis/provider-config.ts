import * as z from 'zod';
import { dnsLabel, objectName, text } from './fields';
import { LIMITS } from './limits';
import { conditions } from './managed';
import { podTemplate } from './pod-template';
import { keyedByName, withRules } from './rules';

const secretKeyRef = z.strictObject({
  namespace: dnsLabel
    .optional()
    .describe("The Secret's namespace. A namespaced config can use only its own; the others must name one."),
  name: objectName.describe("The Secret's name."),
  key: z.string().min(1).max(253).describe('The key within it.'),
});
export type SecretKeyRef = z.output<typeof secretKeyRef>;

const proxyUrl = z
  .string()
  .max(2_048)
  .regex(/^(https?:\/\/\S+)?$/, 'must be an http:// or https:// address');

const proxy = z.strictObject({
  httpProxy: proxyUrl.optional().describe('The proxy for `http://` addresses.'),
  httpsProxy: proxyUrl.optional().describe('The proxy for `https://` addresses.'),
  noProxy: z.string().max(8_192).optional().describe('Hosts to call directly, separated by commas.'),
});
export type Proxy = z.output<typeof proxy>;

const clusterCredentials = withRules(
  z.strictObject({
    source: z
      .enum(['Secret', 'InjectedIdentity'])
      .describe("`InjectedIdentity` is the provider's own cluster and ServiceAccount, and not for namespaced configs."),
    secretRef: secretKeyRef.optional().describe('A kubeconfig with inline credentials.'),
  }),
  {
    message: 'secretRef goes with source Secret, and only with it',
    cel: "(self.source == 'Secret') == has(self.secretRef)",
    holds: ({ source, secretRef }) => (source === 'Secret') === (secretRef !== undefined),
  },
);

const cluster = withRules(
  z.strictObject({
    name: dnsLabel.describe('The name that claims use.'),
    namespace: dnsLabel.default('tfc-agents').describe('The only namespace touched there. It must exist.'),
    credentials: clusterCredentials.optional().describe('How to reach it.'),
    podTemplate: podTemplate.optional().describe("For this cluster's agents."),
    proxy: proxy.optional().describe("For this cluster's agents."),
    peer: z.boolean().optional().describe('Another control plane runs its agents.'),
    lost: z
      .boolean()
      .optional()
      .describe('It was destroyed: revoke its tokens, skip its clean-up, release finalizers.'),
  }),
  {
    message: 'a cluster needs credentials unless it is a peer or lost',
    cel: 'has(self.credentials) || (has(self.peer) && self.peer) || (has(self.lost) && self.lost)',
    holds: ({ credentials, peer, lost }) => Boolean(credentials) || peer === true || lost === true,
  },
);
export type ClusterConfig = z.output<typeof cluster>;

export const providerConfigSpec = z.strictObject({
  address: z
    .string()
    .max(2_048)
    .regex(
      /^(https:\/\/[^\s/?#@]+|http:\/\/(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?)(\/[^\s?#]*)?$/,
      'must be an https:// address; http:// is for loopback only',
    )
    .default('https://app.terraform.io')
    .describe('HCP Terraform, or your Terraform Enterprise.'),
  organization: text.regex(/^[A-Za-z0-9_-]+$/, 'may hold only letters, digits, - and _').describe('The organization.'),
  credentials: z
    .strictObject({
      source: z.enum(['Secret']).describe('Where the token is.'),
      secretRef: secretKeyRef.describe('The API token.'),
    })
    .describe('An API token with the permission Manage Agent Pools.'),
  clusters: keyedByName(z.array(cluster).max(LIMITS.clusters)).optional().describe('Where agents may run.'),
  caBundleSecretRef: secretKeyRef
    .optional()
    .describe('PEM certificates that the provider and its agents trust besides the public roots.'),
  proxy: proxy.optional().describe("For the provider's own calls to `address`. Default: its environment's variables."),
  podTemplate: podTemplate.optional().describe('For every agent: an image mirror or pull secrets, say.'),
  allowedNamespaces: z
    .array(dnsLabel)
    .max(1_000)
    .optional()
    .describe('Whose claims and resources may use this config. Default: all.'),
  allowedPoolNames: z
    .array(text)
    .max(1_000)
    .optional()
    .describe('The pools that it may be used on, `*` standing for any text. Default: all.'),
  maxAgents: z.int().min(1).max(1_000_000).optional().describe("The organization's licensed agents."),
  runListRequestsPerMinute: z
    .int()
    .min(1)
    .max(600)
    .default(20)
    .describe('How often all control planes together may ask for runs. HCP Terraform allows 30.'),
  controlPlanes: z
    .int()
    .min(1)
    .max(LIMITS.clusters)
    .optional()
    .describe('How many control planes share the request budgets. Default: this one, and one for each `peer`.'),
});
export type ProviderConfigSpec = z.output<typeof providerConfigSpec>;

export const providerConfigStatus = z.object({
  users: z.int().optional().describe('The managed resources that use it.'),
  conditions: conditions.optional(),
});

export const providerConfigUsage = z.object({
  providerConfigRef: z.object({ kind: z.string().optional(), name: z.string() }).describe('The config in use.'),
  resourceRef: z.object({ apiVersion: z.string(), kind: z.string(), name: z.string() }).describe('Its user.'),
});
