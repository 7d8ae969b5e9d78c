import type { Schedule } from '../../../apis/autoscaling';
import { uidOf } from '../runtime/managed';
import { isHeard } from './census';
import type { DeploymentResource } from './group';
import type { News } from './news';
import type { Plan } from './plan';
import { scheduledMinimum } from './schedule';

// Nearly every reading of a quiet pool repeats the last one. Planning anew for each would be most of our work.

/** The planner's inputs that change with no event: by a reading, the clock, or another pool's doing. */
export interface Circumstances {
  news: News;
  deployments: DeploymentResource[];
  schedules?: Schedule[];
  rival?: string;
  slotsOutside?: number;
}

/** A steady plan for an idle pool stands for as long as this does. There is none while runs wait or a reading is in doubt. */
export function summarize(
  { news, deployments, schedules = [], rival, slotsOutside }: Circumstances,
  now: number,
): string | undefined {
  const { agents: reading, queue, fresh, blind } = news;
  if (!reading || !fresh || queue?.waiting || queue?.policyJob) return undefined;
  const agents = reading.agents.map((agent) => `${agent.id} ${agent.status} ${isHeard(agent, reading)}`);
  return [blind, rival, slotsOutside, scheduledMinimum(schedules, now), ...deployments.map(uidOf), ...agents].join();
}

/** Whether no agent is lingering, and no cluster is failing or recovering. */
export function isSteady({ peaks, shares }: Plan): boolean {
  return peaks.length === 1 && [...shares.values()].every(({ health }) => health.state === 'Healthy');
}

/** The plan as it would be if it had been made again at `at`, so that no delay counts the rest as time gone by. */
export function carriedTo(plan: Plan, at: number): Plan {
  const shares = [...plan.shares].map(
    ([key, share]) => [key, { ...share, health: { ...share.health, progressAt: at } }] as const,
  );
  return { ...plan, shares: new Map(shares), peaks: plan.peaks.map(({ need }) => ({ need, at })) };
}
