const BEFORE_PLAN = [
  'pending',
  'fetching',
  'fetching_completed',
  'pre_plan_running',
  'pre_plan_awaiting_decision',
  'pre_plan_completed',
  'queuing',
] as const;

/** Where a run waits for a person, who may also discard it. */
const DISCARDABLE = [
  'planned',
  'cost_estimated',
  'policy_checked',
  'policy_override',
  'post_plan_completed',
  'planned_and_saved',
  'post_plan_awaiting_decision',
  'tf_policy_checked',
  'tf_policy_override',
] as const;

const UNDER_WAY = [
  'plan_queued',
  'planning',
  'assessing',
  'cost_estimating',
  'policy_checking',
  'post_plan_running',
  'confirmed',
  'pre_apply_running',
  'pre_apply_completed',
  'queuing_apply',
  'apply_queued',
  'applying',
  'post_apply_running',
  'post_apply_completed',
] as const;

const FINAL = [
  'applied',
  'planned_and_finished',
  'policy_soft_failed',
  'discarded',
  'errored',
  'canceled',
  'force_canceled',
  'assessed',
] as const;

export const RUN_STATUSES = [...BEFORE_PLAN, ...DISCARDABLE, ...UNDER_WAY, ...FINAL];
export type RunStatus = (typeof RUN_STATUSES)[number];

function among(statuses: readonly RunStatus[]): (status: RunStatus) => boolean {
  const set = new Set(statuses);
  return (status) => set.has(status);
}

export const isBeforePlan = among(BEFORE_PLAN);
export const isDiscardable = among(DISCARDABLE);
export const isFinal = among(FINAL);
