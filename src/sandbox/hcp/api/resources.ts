import type { Model } from '../model/organization';
import {
  type AgentRecord,
  type AgentToken,
  type Pool,
  poolNameOf,
  type Project,
  type Run,
  statusAsOf,
  usesSlot,
  type Workspace,
} from '../model/records';
import { isDiscardable, isFinal } from '../model/run-statuses';
import { type Resource, timestamp } from './jsonapi';

function one(type: string, id: string | undefined): object {
  return { data: id === undefined ? null : { id, type } };
}

function many(type: string, ids: string[]): object {
  return { data: ids.map((id) => ({ id, type })) };
}

function poolLink({ directory }: Model, name: string | undefined): object {
  return one('agent-pools', name && directory.poolNamed(name)?.id);
}

/** The workspaces that a pool admits to having. */
export function listedWorkspaces({ directory, world }: Model, pool: Pool): Workspace[] {
  const { onPool, maxListed } = world.switches.inheritedPool;
  return directory
    .workspacesOf(pool)
    .filter((workspace) => onPool || workspace.poolName !== undefined)
    .slice(0, maxListed);
}

export function poolResource(model: Model, pool: Pool): Resource {
  const self = `/api/v2/agent-pools/${pool.id}`;
  const workspaceIds = listedWorkspaces(model, pool).map(({ id }) => id);
  return {
    id: pool.id,
    type: 'agent-pools',
    attributes: {
      name: pool.name,
      'created-at': timestamp(pool.createdAt),
      'organization-scoped': pool.organizationScoped,
      'agent-count': model.registry.recordsOf(pool).filter(usesSlot).length,
    },
    relationships: {
      organization: one('organizations', model.organization),
      agents: { links: { related: `${self}/agents` } },
      'authentication-tokens': { links: { related: `${self}/authentication-tokens` } },
      workspaces: many('workspaces', workspaceIds),
      'allowed-workspaces': many('workspaces', pool.allowedWorkspaceIds),
      ...(!model.world.switches.oldTfe && {
        'allowed-projects': many('projects', pool.allowedProjectIds),
        'excluded-workspaces': many('workspaces', pool.excludedWorkspaceIds),
      }),
    },
    links: { self },
  };
}

export function tokenResource(token: AgentToken, secret: string | null = null): Resource {
  return {
    id: token.id,
    type: 'authentication-tokens',
    attributes: {
      'created-at': timestamp(token.createdAt),
      'last-used-at': timestamp(token.lastUsedAt),
      description: token.description,
      token: secret,
    },
    relationships: { 'created-by': one('users', `user-${token.createdBy}`) },
  };
}

export function agentResource({ world }: Model, record: AgentRecord): Resource {
  return {
    id: record.id,
    type: 'agents',
    attributes: {
      name: record.name ?? null,
      status: statusAsOf(record, world.switches.runStates.agentLagMs),
      'ip-address': '192.0.2.1',
      'last-ping-at': timestamp(record.lastPingAt),
    },
    links: { self: `/api/v2/agents/${record.id}` },
  };
}

export function runResource({ world }: Model, run: Run): Resource {
  const status = statusAsOf(run, world.switches.runStates.runLagMs);
  const reached = run.history.slice(1, run.history.findLastIndex((step) => step.status === status) + 1);
  return {
    id: run.id,
    type: 'runs',
    attributes: {
      status,
      'plan-only': run.planOnly,
      'save-plan': run.restIn === 'planned_and_saved',
      'auto-apply': !run.planOnly && !run.restIn,
      source: 'tfe-api',
      'created-at': timestamp(run.createdAt),
      'status-timestamps': Object.fromEntries(
        reached.map((step) => [`${step.status.replaceAll('_', '-')}-at`, timestamp(step.at)]),
      ),
      actions: {
        'is-cancelable': !isFinal(status) && !isDiscardable(status),
        'is-confirmable': isDiscardable(status),
        'is-discardable': isDiscardable(status),
      },
    },
    relationships: {
      workspace: one('workspaces', run.workspace.id),
      plan: one('plans', phaseId(run, 'plan')),
      apply: one('applies', phaseId(run, 'apply')),
    },
    links: { self: `/api/v2/runs/${run.id}` },
  };
}

function phaseId(run: Run, phase: 'plan' | 'apply'): string {
  return run.id.replace(/^run/, phase);
}

/** A run's plan or apply. Only who runs it is modelled, which is null until it starts. */
export function phaseResource(run: Run, phase: 'plan' | 'apply'): Resource {
  const job = run.jobs.findLast(({ kind, startedAt }) => kind === phase && startedAt !== undefined);
  const agent = { mode: 'agent', 'agent-name': job?.agentName ?? null, 'agent-pool-name': job?.poolName };
  const details = job?.poolName === undefined ? { mode: 'remote' } : agent;
  return {
    id: phaseId(run, phase),
    type: phase === 'plan' ? 'plans' : 'applies',
    attributes: { 'execution-details': job ? details : null },
  };
}

export function workspaceResource(model: Model, workspace: Workspace): Resource {
  const { currentRun, poolName } = workspace;
  const overwrites = poolName !== undefined;
  const lockingRun = currentRun && !isFinal(currentRun.status) ? currentRun : undefined;
  return {
    id: workspace.id,
    type: 'workspaces',
    attributes: {
      name: workspace.name,
      locked: workspace.locked || lockingRun !== undefined,
      'execution-mode': poolNameOf(workspace) === undefined ? 'remote' : 'agent',
      'setting-overwrites': { 'execution-mode': overwrites, 'agent-pool': overwrites },
    },
    relationships: {
      organization: one('organizations', model.organization),
      project: one('projects', workspace.project.id),
      'agent-pool': poolLink(model, model.world.switches.inheritedPool.onWorkspace ? poolNameOf(workspace) : poolName),
      'current-run': one('runs', currentRun?.id),
      ...(lockingRun && { 'locked-by': one('runs', lockingRun.id) }),
      ...(workspace.locked && { 'locked-by': one('users', 'user-someone-else') }),
    },
  };
}

export function projectResource(model: Model, project: Project): Resource {
  return {
    id: project.id,
    type: 'projects',
    attributes: { name: project.name, 'default-execution-mode': project.poolName === undefined ? 'remote' : 'agent' },
    relationships: {
      organization: one('organizations', model.organization),
      'default-agent-pool': poolLink(model, project.poolName),
    },
  };
}
