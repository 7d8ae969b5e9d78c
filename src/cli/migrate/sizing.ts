import type { FleetSpec } from '../../../apis/agent-fleet';
import type { Note, OldPool } from './operator';

/** The fleet's `replicas` or `autoscaling`, sized as the operator would size it. */
export function convertSizing(
  { agentDeployment, autoscaling }: OldPool['spec'],
  note: Note,
): Pick<FleetSpec, 'replicas' | 'autoscaling'> {
  if (!agentDeployment) {
    note(`it has no agentDeployment, so the fleet has replicas: 0${autoscaling ? ' and no autoscaling' : ''}`);
    return { replicas: 0 };
  }
  if (!autoscaling) return { replicas: agentDeployment.replicas ?? 1 };

  const { minReplicas, maxReplicas, targetWorkspaces = [], cooldownPeriod, cooldownPeriodSeconds } = autoscaling;
  if (agentDeployment.replicas !== undefined) {
    note('agentDeployment.replicas is left out: the operator ignores it when autoscaling');
  }
  if (targetWorkspaces.length > 0) {
    note('autoscaling.targetWorkspaces is left out: the operator ignores it, and ours would leave other runs waiting');
  }
  if (cooldownPeriod?.scaleUpSeconds)
    note('autoscaling.cooldownPeriod.scaleUpSeconds is left out: a fleet grows at once');
  const scaleDownDelay = `${cooldownPeriod?.scaleDownSeconds ?? cooldownPeriodSeconds}s`;
  return { autoscaling: { minReplicas, maxReplicas, spareReplicas: 0, scaleDownDelay } };
}
