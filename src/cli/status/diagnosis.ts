import { POLICY_STATUS, WAITING_STATUSES } from '../../provider/hcp/runs';
import { keyOf } from '../../provider/kube/objects';
import { matchesWildcard } from '../../provider/wildcard';
import type { Fleet } from './fleet';

const FINISHED = [
  'applied',
  'planned_and_finished',
  'policy_soft_failed',
  'discarded',
  'errored',
  'canceled',
  'force_canceled',
  'assessed',
];
const RUNNING = ['planning', 'applying', 'assessing'];
/** These wait for a person even when there is nothing to confirm. */
const AWAITING_DECISION = [
  'policy_override',
  'tf_policy_override',
  'planned_and_saved',
  'pre_plan_awaiting_decision',
  'post_plan_awaiting_decision',
];
/** These wait for a person, unless the run applies by itself. */
const AWAITING_CONFIRMATION = [
  'planned',
  'cost_estimated',
  'policy_checked',
  'tf_policy_checked',
  'post_plan_completed',
];
const STALE_REASONS = ['StaleReading', 'RunListUnavailable', 'ReconcilePaused'];

const CAPS: Record<string, string> = {
  replicas: 'has a fixed size, and every agent is busy: raise replicas, or use autoscaling',
  maxReplicas: 'is at its most: raise autoscaling.maxReplicas',
  'clusters.maxReplicas': 'has no room in its clusters: raise maxReplicas in its clusters, or add a cluster',
  maxAgents: "is at the organization's agent limit, which the ProviderConfig gives as maxAgents",
};

export interface RunFacts {
  id: string;
  status: string;
  planOnly: boolean;
  confirmable: boolean;
  autoApply: boolean;
  workspace: {
    id: string;
    name: string;
    executionMode: string;
    agentPoolId?: string;
    locked: boolean;
    /** The run that holds the lock, unless a person does. */
    lockingRun?: string;
  };
}

export type Cause =
  | 'Finished'
  | 'Running'
  | 'WaitingForPerson'
  | 'WorkspaceLocked'
  | 'BehindAnotherRun'
  | 'NotWaitingForAgent'
  | 'WrongPool'
  | 'UnknownPool'
  | 'StaleReading'
  | 'NotTargeted'
  | 'ClusterFailing'
  | 'Capped'
  | 'FleetProblem'
  | 'NoAgentYet';

export interface Finding {
  cause: Cause;
  message: string;
  /** `namespace/name`, when the cause lies with a fleet. */
  fleet?: string;
  /** With `Capped`: the field to raise. */
  field?: string;
}

/** Why a run is where it is: one finding or more. `where` says where the fleets were looked for. */
export function diagnose(run: RunFacts, fleets: Fleet[], where: string): Finding[] {
  const own = ownCause(run);
  if (own) return [own];
  const { name, executionMode, agentPoolId } = run.workspace;
  if (executionMode !== 'agent') {
    return [
      { cause: 'WrongPool', message: `its workspace has execution mode "${executionMode}", so it uses no agent pool` },
    ];
  }
  if (!agentPoolId) {
    return [
      {
        cause: 'UnknownPool',
        message: `neither workspace "${name}" nor its project names a pool that your token can see`,
      },
    ];
  }
  const serving = fleets.filter((fleet) => fleet.agentPoolId === agentPoolId);
  if (serving.length === 0) {
    return [
      {
        cause: 'WrongPool',
        message: `its workspace uses pool ${agentPoolId}, which is not that of any fleet ${where}`,
      },
    ];
  }
  return serving.flatMap((fleet) =>
    fleetCauses(run, fleet).map((finding) => ({
      ...finding,
      fleet: keyOf(fleet),
      message: `fleet "${keyOf(fleet)}" ${finding.message}`,
    })),
  );
}

/** The causes that no agent could remove. */
export function ownCause(run: RunFacts): Finding | undefined {
  const { id, status, planOnly, confirmable, autoApply, workspace } = run;
  if (WAITING_STATUSES.includes(status)) return undefined;
  if (FINISHED.includes(status)) return { cause: 'Finished', message: 'it has ended' };
  if (RUNNING.includes(status)) return { cause: 'Running', message: 'it is running now' };
  if (
    confirmable ||
    AWAITING_DECISION.includes(status) ||
    (AWAITING_CONFIRMATION.includes(status) && !autoApply && !planOnly)
  ) {
    return {
      cause: 'WaitingForPerson',
      message: 'someone must confirm, override or discard it; it needs no agent until then',
    };
  }
  if (status === 'pending' && !planOnly && workspace.locked && workspace.lockingRun !== id) {
    return workspace.lockingRun
      ? {
          cause: 'BehindAnotherRun',
          message: `its workspace is locked by ${workspace.lockingRun}, which must end first`,
        }
      : { cause: 'WorkspaceLocked', message: 'its workspace is locked, and someone must unlock it' };
  }
  const doubt = status === POLICY_STATUS ? ', unless a policy evaluation does, which no run shows' : '';
  return { cause: 'NotWaitingForAgent', message: `this step needs no agent${doubt}` };
}

function fleetCauses({ workspace }: RunFacts, fleet: Fleet): Finding[] {
  const findings: Finding[] = [];
  const failing = fleet.clusters.filter(({ state }) => state === 'Failing');
  const cap = capOf(fleet);
  for (const { reason, message } of fleet.problems) {
    const told = [reason, message].filter(Boolean).join(': ');
    const toldBelow = (reason === 'ClusterFailing' && failing.length > 0) || reason === 'AgentLimitReached';
    if (STALE_REASONS.includes(reason))
      findings.push({ cause: 'StaleReading', message: `may not have seen the run: ${told}` });
    else if (!toldBelow) findings.push({ cause: 'FleetProblem', message: `reports ${told}` });
  }
  if (!isTargeted(workspace, fleet)) {
    findings.push({
      cause: 'NotTargeted',
      message: 'starts no agent for this workspace: autoscaling.targetWorkspaces leaves it out',
    });
  }
  for (const { name, reason, message } of failing) {
    findings.push({
      cause: 'ClusterFailing',
      message: `gets too few agents from cluster "${name}": ${message || reason}`,
    });
  }
  if (cap) findings.push({ cause: 'Capped', field: cap, message: CAPS[cap] ?? `is limited by ${cap}` });
  if (fleet.deleting) findings.push({ cause: 'FleetProblem', message: 'is being deleted' });
  return findings.length > 0 ? findings : [{ cause: 'NoAgentYet', message: progressOf(fleet) }];
}

function capOf({ demand, problems, fixedBy }: Fleet): string | undefined {
  if (demand?.limitedBy) return demand.limitedBy;
  if (problems.some(({ reason }) => reason === 'AgentLimitReached')) return 'maxAgents';
  // A fleet of fixed size reads no runs, so it reports no limit.
  return demand && demand.busy >= demand.desired + demand.external ? fixedBy : undefined;
}

function isTargeted({ id, name }: RunFacts['workspace'], { targetWorkspaces = [] }: Fleet): boolean {
  return (
    targetWorkspaces.length === 0 ||
    targetWorkspaces.some(
      (target) => target.id === id || matchesWildcard(target.name ?? target.wildcardName ?? '', name),
    )
  );
}

function progressOf({ demand, clusters }: Fleet): string {
  const registered = clusters.reduce((sum, cluster) => sum + cluster.registered, 0);
  if (!demand) return 'has not sized itself yet';
  const counts = `${registered} of ${demand.desired} agents have registered, and ${demand.busy} are busy`;
  if (registered < demand.desired) return `is starting agents: ${counts}`;
  return `${registered + demand.external > demand.busy ? 'has an idle agent, which should take it' : 'has yet to count it'}: ${counts}`;
}
