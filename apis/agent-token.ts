import * as z from 'zod';
import { dnsLabel, rotation } from './fields';
import { fleetIdField, managedApi, namesAPool, poolReferenceFields } from './managed';
import { fixedPresence, immutable, withRules } from './rules';

const forProvider = fixedPresence(
  withRules(
    z.strictObject({
      ...poolReferenceFields,
      description: immutable(z.string().min(1).max(180))
        .optional()
        .describe('Shown in HCP Terraform, followed by a mark that tells our tokens apart. Default: the `fleetId`.'),
      cluster: immutable(dnsLabel)
        .optional()
        .describe('The cluster that it is for. None is made for a `peer`, and a `lost` one has its tokens revoked.'),
      rotation: rotation.optional(),
      fleetId: fleetIdField,
    }),
    namesAPool,
  ),
  'fleetId',
);
export type TokenParameters = z.output<typeof forProvider>;

const atProvider = z.object({
  id: z.string().optional().describe("The current token's ID."),
  createdAt: z.string().optional().describe('When it was made.'),
  retiring: z.array(z.string()).optional().describe('Replaced tokens that stay valid until nothing needs them.'),
});
export type TokenObservation = z.output<typeof atProvider>;

export const agentTokenApi = managedApi({
  kind: 'AgentToken',
  plural: 'agenttokens',
  description:
    "A token with which agents join a pool. Its external name is the current token's ID. " +
    'Its connection Secret has the keys `token`, `address` and `agentPoolId`.',
  forProvider,
  atProvider,
  columns: { CLUSTER: '.spec.forProvider.cluster' },
});
