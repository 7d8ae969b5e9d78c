import * as z from 'zod';
import { autoscaling, clusterStatus, demandStatus, shareFields } from './autoscaling';
import * as field from './fields';
import { LIMITS } from './limits';
import { CONFIG_KINDS } from './managed';
import type { Scope } from './names';
import { podTemplate } from './pod-template';
import { fixedPresence, immutable, keyedByName, minWithinMax, notBoth, withRules } from './rules';

// No field has a schema default: the function applies those, so that a Composition's own can come first.

const pool = withRules(
  z.strictObject({
    name: field.poolName.optional().describe("The pool's name. Default: the claim's, with dashes for dots."),
    id: immutable(field.poolId).optional().describe('An existing pool, in place of `name`.'),
    management: z
      .enum(['Create', 'Adopt', 'Join'])
      .optional()
      .describe(
        '`Create` (the default) makes the pool and deletes it with the claim. `Adopt` (the default with `id`) takes it ' +
          'if it exists and makes it otherwise. `Join` needs it to exist and changes nothing. Those two never delete it.',
      ),
    ...field.poolScope,
  }),
  notBoth('name', 'id'),
  {
    message: 'a pool given by id exists already, so management must be Adopt or Join',
    cel: "!has(self.id) || !has(self.management) || self.management != 'Create'",
    holds: ({ id, management }) => id === undefined || management !== 'Create',
  },
);

const cluster = withRules(
  z.strictObject({
    name: field.dnsLabel.describe('A cluster of the config.'),
    ...shareFields,
    podTemplate: podTemplate.optional().describe("Merged over the fleet's template."),
    drain: field.drain.optional(),
  }),
  minWithinMax,
);

const extraToken = z.strictObject({
  name: field.dnsLabel.describe('A name for the token.'),
  writeConnectionSecretToRef: z
    .strictObject({
      name: field.objectName.describe("The Secret's name."),
      namespace: field.dnsLabel
        .optional()
        .describe("Only for a cluster-scoped composite with no claim. All others write to the fleet's own namespace."),
    })
    .describe('The Secret that gets `token`, `address` and `agentPoolId`.'),
  rotation: field.rotation.optional(),
});

const fleetFields = {
  providerConfigRef: z
    .strictObject({
      name: field.objectName.optional().describe("The config's name. The default is `default`."),
      kind: z.enum(CONFIG_KINDS).optional().describe('Namespaced fleets only. The default is `ClusterProviderConfig`.'),
    })
    .optional()
    .describe('The config that supplies the organization, credentials and clusters.'),
  fleetId: immutable(field.fleetId)
    .optional()
    .describe(
      "The identity that names its workloads, and that peers must share. Default: the claim's namespace and name.",
    ),
  pool: pool.optional().describe('The agent pool.'),
  mode: field.mode.optional(),
  replicas: field.count
    .optional()
    .describe('A fixed total for all clusters. With neither this nor `autoscaling`, each cluster runs one agent.'),
  autoscaling: autoscaling.optional(),
  podTemplate: podTemplate.optional().describe("Merged over our defaults and the config's templates."),
  evictionProtection: field.evictionProtection.optional(),
  tokenRotation: z
    .strictObject({ interval: field.rotationInterval.optional() })
    .optional()
    .describe("Replaces the clusters' tokens on a schedule."),
  tokens: keyedByName(z.array(extraToken).max(LIMITS.extraTokens))
    .optional()
    .describe('Tokens for agents outside Kubernetes.'),
  deletionPolicy: z
    .enum(['Delete', 'Orphan'])
    .optional()
    .describe(
      '`Delete` (the default) drains and removes the agents with the claim. `Orphan` leaves everything running.',
    ),
  clusters: keyedByName(z.array(cluster).max(LIMITS.clusters))
    .optional()
    .describe("Where the agents run. Default: the config's first cluster."),
};

export const fleetSpec = fixedPresence(
  withRules(z.strictObject(fleetFields), notBoth('replicas', 'autoscaling'), {
    message: "the clusters' minReplicas add up to more than replicas or autoscaling.maxReplicas",
    cel:
      '!has(self.clusters) || self.clusters.map(c, has(c.minReplicas) && !(has(c.drain) && c.drain) ? c.minReplicas : 0).sum() <= ' +
      '(has(self.replicas) ? self.replicas : has(self.autoscaling) && has(self.autoscaling.maxReplicas) ? ' +
      `self.autoscaling.maxReplicas : ${LIMITS.replicas})`,
    holds: ({ clusters = [], replicas, autoscaling }) =>
      clusters.reduce((sum, { minReplicas = 0, drain }) => sum + (drain ? 0 : minReplicas), 0) <=
      (replicas ?? autoscaling?.maxReplicas ?? LIMITS.replicas),
  }),
  'fleetId',
);
export type FleetSpec = z.output<typeof fleetSpec>;

export const fleetStatus = z.object({
  agentPoolId: z.string().optional().describe("The pool's ID, for workspaces to name."),
  demand: demandStatus.optional(),
  clusters: z.array(clusterStatus).optional().describe('Each cluster, also one that is still being emptied.'),
  deletionPolicy: z
    .string()
    .optional()
    .describe('The deletion policy that has reached every resource. Wait for it before deleting the claim.'),
});
export type FleetStatus = z.output<typeof fleetStatus>;

export const FLEET_SHORT_NAMES: Record<Scope, string> = { cluster: 'fleetclaim', namespaced: 'fleet' };
