import * as z from 'zod';
import { DURATION_PATTERN, durationMs } from './duration';
import { LIMITS } from './limits';
import { exactlyOne, withRules } from './rules';

export const dnsLabel = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, 'must be lower-case letters, digits and dashes');
export const objectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, 'must be the name of a Kubernetes object');
export const duration = z.string().max(32).regex(DURATION_PATTERN, 'must be a duration like 90s, 15m or 720h');
export const count = z.int().min(0).max(LIMITS.replicas);
export const text = z.string().min(1).max(255);
export const poolName = text.regex(/^[A-Za-z0-9_-]+$/, 'may hold only letters, digits, - and _');
export const poolId = text.regex(/^apool-[A-Za-z0-9]+$/, 'must be an agent pool ID like apool-…');
export const fleetId = z.string().min(1).max(512);

export const mode = z
  .enum(['Deployment', 'Job'])
  .describe('`Deployment` (the default) keeps agents running. `Job` gives every plan and apply a fresh Pod.');

export const evictionProtection = z
  .enum(['Busy', 'Always', 'None'])
  .describe('Which Pods node drains and node autoscalers must leave alone. The default is `Busy`.');

export const drain = z
  .boolean()
  .describe('Moves all agents to the other clusters. Each retires once its replacement has registered.');

export const rotationInterval = withRules(duration, {
  message: 'must be at least 10s',
  cel: "duration(self) >= duration('10s')",
  holds: (value) => !DURATION_PATTERN.test(value) || durationMs(value) >= 10_000,
}).describe('How old a token gets before it is replaced.');

export const rotation = z
  .strictObject({
    interval: rotationInterval.optional(),
    overlap: duration
      .optional()
      .describe(
        'How long a replaced token stays valid for agents outside Kubernetes. It is then revoked even if they are busy. ' +
          'Without it, the token stays valid for 24h while such agents exist, and then until none is busy.',
      ),
  })
  .describe('Replaces the token on a schedule.');

const byNameOrId = withRules(
  z.strictObject({ name: text.optional().describe('Its name.'), id: text.optional().describe('Its ID.') }),
  exactlyOne('name', 'id'),
);

const scopeList = z.array(byNameOrId).max(LIMITS.scopeEntries);

/** Who may use a pool. */
export const poolScope = {
  organizationScoped: z
    .boolean()
    .optional()
    .describe("Whether every workspace may use the pool. Unset leaves the server's value alone, as for the lists."),
  allowedWorkspaces: scopeList.optional().describe('Workspaces that may use the pool.'),
  allowedProjects: scopeList.optional().describe('Projects whose workspaces may use the pool.'),
  excludedWorkspaces: scopeList
    .optional()
    .describe('Workspaces that may not use the pool, although their project may.'),
};

export const condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string(),
  message: z.string().optional(),
  lastTransitionTime: z.string().meta({ format: 'date-time' }),
  observedGeneration: z.int().optional(),
});
export type Condition = z.output<typeof condition>;
