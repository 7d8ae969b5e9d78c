import type { Sight } from './census';
import type { Trouble } from './health';

/** What an AgentDeployment shows the scaler. */
export interface MemberView extends Sight {
  cluster: string;
  prefix: string;
  role: 'local' | 'peer' | 'lost';
  /** Its workloads are in place, so an agent would start if one were asked for. */
  ready: boolean;
  /** Its Pods that have not ended and are not terminating. */
  pods: number;
  blocked?: Trouble;
  trouble?: Trouble;
  /** Why a new revision is not replacing the old. */
  stalled?: Trouble;
  rollingOut: boolean;
  /** At the agent limit, it has use for the turn: an idle old agent to replace, or a replacement on its way. */
  wantsTurn?: boolean;
  revision?: string;
  tokenId?: string;
}

/** What the scaler tells an AgentDeployment. */
export interface Assignment {
  desired: number;
  /** How many of them Kubernetes must keep without us, in Job mode. */
  standing: number;
  /** With no licence slot for a surge: whether this share may stop an idle agent to replace it, or must wait. */
  tight?: 'turn' | 'wait';
}
