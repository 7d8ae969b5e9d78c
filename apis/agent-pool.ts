import * as z from 'zod';
import { autoscaling, clusterStatus, demandStatus } from './autoscaling';
import { poolName, poolScope } from './fields';
import { fleetIdField, managedApi } from './managed';
import { fixedPresence } from './rules';

const forProvider = fixedPresence(
  z.strictObject({
    name: poolName
      .optional()
      .describe(
        "The pool's name. Changing it renames the pool. Default: this object's name, or an imported pool's own.",
      ),
    adoptExisting: z
      .boolean()
      .optional()
      .describe('Takes a pool that already has this name. A pool taken that way is never deleted.'),
    ...poolScope,
    autoscaling: autoscaling.optional(),
    fleetId: fleetIdField,
  }),
  'fleetId',
);
export type PoolParameters = z.output<typeof forProvider>;

const atProvider = z.object({
  id: z.string().optional().describe("The pool's ID."),
  name: z.string().optional().describe("The pool's name."),
  location: z.string().optional().describe('The address of its organization.'),
  organizationScoped: z.boolean().optional().describe('Whether every workspace may use it.'),
  demand: demandStatus.optional(),
  clusters: z.array(clusterStatus).optional().describe('The AgentDeployments that share its total.'),
});
export type PoolObservation = z.output<typeof atProvider>;

export const agentPoolApi = managedApi({
  kind: 'AgentPool',
  plural: 'agentpools',
  description: "An agent pool in HCP Terraform. Its external name is the pool's ID.",
  forProvider,
  atProvider,
  columns: { DESIRED: '.status.atProvider.demand.desired' },
});
