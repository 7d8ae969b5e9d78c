import * as z from 'zod';
import { dnsLabel } from './fields';
import { notBoth, withRules } from './rules';

const fieldPath = z
  .string()
  .max(255)
  .regex(/^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$/, 'must be field names joined by dots');

/** The function's settings in a Composition step. The merged fleet spec is validated as a whole. */
export const functionInput = withRules(
  z.strictObject({
    apiVersion: z.string().optional(),
    kind: z.string().optional(),
    metadata: z.looseObject({}).optional(),
    defaults: z.looseObject({}).optional().describe("Part of a fleet spec, which the fleet's own fields overrule."),
    overrides: z.looseObject({}).optional().describe("Part of a fleet spec, which overrules the fleet's own fields."),
    specPath: fieldPath.optional().describe('Where the composite holds the fleet spec. The default is `spec`.'),
    contextKey: z.string().min(1).max(255).optional().describe("Reads the fleet spec from the pipeline's context."),
    resourcePrefix: dnsLabel
      .optional()
      .describe(
        "Sets one of a pipeline's fleets apart: it goes into resource keys, the default pool name and `fleetId`.",
      ),
    statusPath: fieldPath.optional().describe("Where the composite gets the fleet's status. The default is `status`."),
  }),
  notBoth('specPath', 'contextKey'),
);
export type FunctionInput = z.output<typeof functionInput>;
