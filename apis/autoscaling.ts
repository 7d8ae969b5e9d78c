import * as z from 'zod';
import { count, duration, text } from './fields';
import { LIMITS } from './limits';
import { exactlyOne, minWithinMax, withRules } from './rules';

export const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const;
const DEFAULT_MAX_REPLICAS = 10;

const clockTime = z
  .string()
  .max(5)
  .regex(/^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$/, 'must be a time like 08:00');

const schedule = z.strictObject({
  days: z.array(z.enum(DAYS)).min(1).max(7).optional().describe('The days on which the window opens. Default: all.'),
  start: clockTime.describe('When the window opens.'),
  end: clockTime.describe('When it closes. A time no later than `start` is on the next day.'),
  timeZone: text
    .refine(isTimeZone, 'must be an IANA time zone like Europe/Berlin')
    .optional()
    .describe('An IANA time zone. The default is UTC.'),
  minReplicas: count.describe('The fewest agents while the window is open.'),
});
export type Schedule = z.output<typeof schedule>;

const targetWorkspace = withRules(
  z.strictObject({
    name: text.optional().describe("A workspace's name."),
    id: text.optional().describe("A workspace's ID."),
    wildcardName: text.optional().describe('A name in which `*` stands for any text.'),
  }),
  exactlyOne('name', 'id', 'wildcardName'),
);
export type TargetWorkspace = z.output<typeof targetWorkspace>;

export const autoscaling = withRules(
  z.strictObject({
    minReplicas: count.optional().describe('The fewest agents in all clusters together. The default is 0.'),
    maxReplicas: count
      .optional()
      .describe(`The most agents in all clusters together. Default: ${DEFAULT_MAX_REPLICAS}, or the largest minimum.`),
    spareReplicas: count
      .optional()
      .describe('Idle agents to keep beyond known demand. The default is 1. Set 0 to reach zero agents.'),
    scaleDownDelay: duration.optional().describe('How long demand stays lower before agents go. The default is 15s.'),
    schedules: z.array(schedule).max(LIMITS.schedules).optional().describe('Higher minimums for certain hours.'),
    targetWorkspaces: z
      .array(targetWorkspace)
      .max(LIMITS.targetWorkspaces)
      .optional()
      .describe(
        "Counts only these workspaces' waiting runs. It cannot reserve agents: any agent of the pool takes any of its runs.",
      ),
  }),
  minWithinMax,
  {
    message: "a schedule's minReplicas cannot exceed maxReplicas",
    cel: '!has(self.schedules) || !has(self.maxReplicas) || self.schedules.all(s, s.minReplicas <= self.maxReplicas)',
    holds: ({ schedules = [], maxReplicas = Infinity }) => schedules.every((s) => s.minReplicas <= maxReplicas),
  },
).describe('Sizes the whole pool from its queue.');
export type Autoscaling = z.output<typeof autoscaling>;

/** The pool's upper bound, given the sum of its clusters' minimums. */
export function maxReplicasOf({ minReplicas = 0, maxReplicas, schedules = [] }: Autoscaling, floors: number): number {
  return maxReplicas ?? Math.max(DEFAULT_MAX_REPLICAS, minReplicas, floors, ...schedules.map((s) => s.minReplicas));
}

/** One cluster's part of the pool's total. */
export const shareFields = {
  weight: z.int().min(1).max(1_000).optional().describe('Its part among clusters of one priority. The default is 1.'),
  priority: z
    .int()
    .min(0)
    .max(1_000)
    .optional()
    .describe('A higher number gets only what lower ones cannot take. The default is 0.'),
  minReplicas: count.optional().describe('The fewest agents in this cluster.'),
  maxReplicas: count.optional().describe('The most agents in this cluster.'),
};

export const demandStatus = z
  .object({
    waiting: z.int().describe('Runs that wait for an agent, or are about to.'),
    busy: z.int().describe("The pool's agents that are running a job."),
    external: z.int().describe("The pool's agents outside this fleet."),
    desired: z.int().describe('Agents that all clusters together should run.'),
    limitedBy: z.string().describe('The field that keeps `desired` below the need, or empty.'),
  })
  .describe('What the pool needs.');
export type DemandStatus = z.output<typeof demandStatus>;

export const CLUSTER_STATES = ['Healthy', 'Failing', 'Recovering', 'Draining', 'Paused', 'Lost'] as const;

export const clusterStatus = z.object({
  name: z.string().describe("The cluster's name in the ProviderConfig."),
  state: z.string().describe(`One of ${CLUSTER_STATES.join(', ')}.`),
  desired: z.int().describe('Agents asked of it.'),
  registered: z.int().describe('Its agents that HCP Terraform hears from, draining ones aside.'),
  outdated: z.int().describe('Registered agents that still run an earlier template or token.'),
  draining: z.int().describe('Agents that are finishing their last job.'),
  tokenId: z.string().describe('The token that its new agents get.'),
  reason: z.string().describe('Why it is not delivering as asked, or empty.'),
  message: z.string().describe('The same in words.'),
});
export type ClusterStatus = z.output<typeof clusterStatus>;

const clocks = new Map<string, Intl.DateTimeFormat>();

/** Tells the weekday and time in a zone, or throws if there is no such zone. Each takes much memory, so they are kept. */
export function clockIn(timeZone: string): Intl.DateTimeFormat {
  const key = timeZone.toLowerCase();
  const clock =
    clocks.get(key) ??
    new Intl.DateTimeFormat('en-US', {
      timeZone,
      weekday: 'short',
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    });
  clocks.set(key, clock);
  return clock;
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(clockIn(timeZone));
  } catch {
    return false;
  }
}
