import { randomBytes } from 'node:crypto';
import type { SimulatedAgent } from './agent';
import type { RunStatus } from './run-statuses';

// Times are milliseconds since the epoch. `foreign` marks what someone other than the product made.

export interface ApiToken {
  /** Stands for the token in the request log. */
  name: string;
  secret: string;
  /** Rate limits are per user. */
  user: string;
  /** What it gets 404 for. */
  denied: Area[];
  foreign: boolean;
  revoked: boolean;
}

export type Area = 'pools' | 'tokens' | 'agents' | 'runs' | 'workspaces' | 'projects';

export interface PoolScope {
  organizationScoped: boolean;
  allowedWorkspaceIds: string[];
  allowedProjectIds: string[];
  excludedWorkspaceIds: string[];
}

export interface Pool extends PoolScope {
  readonly id: string;
  name: string;
  readonly createdAt: number;
  readonly foreign: boolean;
}

export interface AgentToken {
  readonly id: string;
  readonly pool: Pool;
  readonly description: string;
  readonly secret: string;
  readonly createdAt: number;
  readonly createdBy: string;
  readonly foreign: boolean;
  lastUsedAt?: number;
  revokedAt?: number;
}

export interface Project {
  readonly id: string;
  readonly name: string;
  poolName?: string;
}

export interface Workspace {
  readonly id: string;
  readonly name: string;
  readonly project: Project;
  /** Unset, it inherits its project's. With neither, its runs need no agent. */
  poolName?: string;
  locked: boolean;
  currentRun?: Run;
}

/** A status with its past, so that the API can trail the truth. */
export interface Tracked<Status> {
  status: Status;
  readonly history: { status: Status; at: number }[];
}

export type AgentStatus = 'idle' | 'busy' | 'unknown' | 'errored' | 'exited';

/** What the service believes about an agent, which outlives the process. */
export interface AgentRecord extends Tracked<AgentStatus> {
  readonly id: string;
  readonly name: string | undefined;
  readonly pool: Pool;
  readonly token: AgentToken;
  readonly createdAt: number;
  readonly process: SimulatedAgent;
  lastPingAt: number;
  job?: Job;
}

export interface RunSettings {
  planMs: number;
  applyMs: number;
  planOnly: boolean;
  /** Rests in this status until it is confirmed. */
  restIn?: RunStatus;
  /** This job lasts until the run is finished by hand. */
  hold?: 'plan' | 'apply';
}

export interface Run extends Tracked<RunStatus>, RunSettings {
  readonly id: string;
  readonly workspace: Workspace;
  readonly createdAt: number;
  readonly jobs: Job[];
}

export interface Job {
  readonly kind: 'plan' | 'apply' | 'policy' | 'hidden';
  readonly run?: Run;
  poolName: string | undefined;
  /** Infinity for a job that is finished by hand. */
  durationMs: number;
  readonly queuedAt: number;
  startedAt?: number;
  endedAt?: number;
  agentName?: string;
  outcome?: 'finished' | 'canceled' | 'interrupted';
}

export interface Cause {
  /** Such as `token revoked` or `grace period expired`. */
  cause: string;
  /** Whether it was a fault that the test itself brought about. */
  injected: boolean;
}

export interface Interruption extends Cause {
  at: number;
  job: Job;
  run: Run | undefined;
  agent: AgentRecord;
}

/** IDs are unseeded, so that simulators that run side by side share none. */
export function newId(prefix: string): string {
  return `${prefix}-${randomBytes(12).toString('base64url').replace(/[-_]/g, 'x')}`;
}

export function newSecret(): string {
  return `${randomBytes(7).toString('hex')}.atlasv1.${randomBytes(32).toString('hex')}`;
}

export function tracked<Status>(status: Status): Tracked<Status> {
  return { status, history: [{ status, at: Date.now() }] };
}

export function setStatus<Status>(record: Tracked<Status>, status: Status): void {
  if (record.status === status) return;
  record.status = status;
  record.history.push({ status, at: Date.now() });
}

export function statusAsOf<Status>({ status, history }: Tracked<Status>, lagMs: number): Status {
  if (lagMs === 0) return status;
  const then = Date.now() - lagMs;
  return (history.findLast(({ at }) => at <= then) ?? history[0])?.status ?? status;
}

/** Whether the agent counts against the organization's limit. */
export function usesSlot({ status }: AgentRecord): boolean {
  return status !== 'errored' && status !== 'exited';
}

export function poolNameOf(workspace: Workspace): string | undefined {
  return workspace.poolName ?? workspace.project.poolName;
}
