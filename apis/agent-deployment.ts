import * as z from 'zod';
import { shareFields } from './autoscaling';
import { count, dnsLabel, drain, evictionProtection, mode, objectName } from './fields';
import { fleetIdField, managedApi, namesAPool, poolReferenceFields } from './managed';
import { podTemplate } from './pod-template';
import { fixedPresence, immutable, minWithinMax, withRules } from './rules';

const forProvider = fixedPresence(
  withRules(
    z.strictObject({
      cluster: immutable(dnsLabel)
        .optional()
        .describe("A cluster of the config. Default: the config's first, pinned once agents run there."),
      ...poolReferenceFields,
      agentTokenRef: z
        .strictObject({ name: objectName.describe("The AgentToken's name.") })
        .describe('The AgentToken, of the same scope, namespace, config and pool.'),
      mode: mode.default('Deployment'),
      podTemplate: podTemplate.optional().describe("Merged over our defaults and the config's templates."),
      evictionProtection: evictionProtection.default('Busy'),
      drain: drain.optional(),
      replicas: count.default(1).describe('A fixed number of agents, also set through the `scale` subresource.'),
      autoscaling: withRules(z.strictObject(shareFields), minWithinMax)
        .optional()
        .describe("Takes a share of the AgentPool's total, and overrules `replicas`."),
      fleetId: fleetIdField,
    }),
    namesAPool,
  ),
  'fleetId',
);
export type DeploymentParameters = z.output<typeof forProvider>;

const atProvider = z.object({
  cluster: z.string().optional().describe('The cluster in which it runs.'),
  namespace: z.string().optional().describe('The namespace there.'),
  selector: z.string().optional().describe('Selects its Pods there.'),
  replicas: z
    .int()
    .optional()
    .describe("Its Pods. With `autoscaling`, the counts are in the AgentPool's status instead."),
  registered: z.int().optional().describe('Its agents that HCP Terraform hears from.'),
});
export type DeploymentObservation = z.output<typeof atProvider>;

export const agentDeploymentApi = managedApi({
  kind: 'AgentDeployment',
  plural: 'agentdeployments',
  description: "A pool's agents in one cluster. Its external name is the prefix of its workloads' names.",
  forProvider,
  atProvider,
  columns: { CLUSTER: '.status.atProvider.cluster' },
  scalable: true,
});
