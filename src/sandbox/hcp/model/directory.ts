import {
  type AgentToken,
  type ApiToken,
  newId,
  newSecret,
  type Pool,
  poolNameOf,
  type PoolScope,
  type Project,
  type Workspace,
} from './records';
import { entry, type World } from './world';

/** The organization's pools, agent tokens, projects and workspaces. */
export class Directory {
  /** By ID. */
  readonly pools = new Map<string, Pool>();
  /** By ID, revoked ones included. */
  readonly tokens = new Map<string, AgentToken>();
  /** By name. */
  readonly projects = new Map<string, Project>();
  /** By name. */
  readonly workspaces = new Map<string, Workspace>();
  readonly workspacesById = new Map<string, Workspace>();

  readonly #poolsByName = new Map<string, Pool>();
  readonly #tokensBySecret = new Map<string, AgentToken>();
  #workspacesByPool: Map<string | undefined, Workspace[]> | undefined;

  constructor(private readonly world: World) {}

  poolNamed(name: string): Pool | undefined {
    return this.#poolsByName.get(name);
  }

  addPool(name: string, scope: Partial<PoolScope>, by?: ApiToken): Pool {
    if (this.poolNamed(name)) throw new Error(`agent pool "${name}" exists already`);
    const pool: Pool = {
      id: newId('apool'),
      name,
      createdAt: Date.now(),
      foreign: by?.foreign ?? true,
      organizationScoped: true,
      allowedWorkspaceIds: [],
      allowedProjectIds: [],
      excludedWorkspaceIds: [],
      ...scope,
    };
    this.pools.set(pool.id, pool);
    this.#poolsByName.set(name, pool);
    this.world.events.emit('poolCreated', pool);
    return pool;
  }

  /** Workspaces and projects follow the pool, as they do in the service, where they hold its ID. */
  renamePool(pool: Pool, name: string): void {
    const previous = pool.name;
    if (name === previous) return;
    for (const user of [...this.workspaces.values(), ...this.projects.values()]) {
      if (user.poolName === previous) this.attach(user, name);
    }
    this.#poolsByName.delete(previous);
    this.#poolsByName.set((pool.name = name), pool);
    this.world.events.emit('poolRenamed', pool, previous);
  }

  deletePool(pool: Pool, by?: ApiToken): void {
    for (const token of this.tokensOf(pool)) this.revokeToken(token, by);
    this.pools.delete(pool.id);
    this.#poolsByName.delete(pool.name);
    this.world.events.emit('poolDeleted', pool, by);
  }

  addToken(pool: Pool, description: string, by?: ApiToken): AgentToken {
    const token: AgentToken = {
      id: newId('at'),
      pool,
      description,
      secret: newSecret(),
      createdAt: Date.now(),
      createdBy: by?.user ?? 'someone-else',
      foreign: by?.foreign ?? true,
    };
    this.tokens.set(token.id, token);
    this.#tokensBySecret.set(token.secret, token);
    return token;
  }

  revokeToken(token: AgentToken, by?: ApiToken): void {
    if (token.revokedAt !== undefined) return;
    token.revokedAt = Date.now();
    this.#tokensBySecret.delete(token.secret);
    this.world.events.emit('tokenRevoked', token, by);
  }

  validToken(secret: string): AgentToken | undefined {
    return this.#tokensBySecret.get(secret);
  }

  /** The valid tokens of one pool, or of all. */
  tokensOf(pool?: Pool): AgentToken[] {
    return [...this.#tokensBySecret.values()].filter((token) => !pool || token.pool === pool);
  }

  project(name: string): Project {
    return entry(this.projects, name, () => ({ id: newId('prj'), name }));
  }

  addWorkspace(name: string, project: Project, poolName: string | undefined): Workspace {
    if (this.workspaces.has(name)) throw new Error(`workspace "${name}" exists already`);
    const workspace: Workspace = { id: newId('ws'), name, project, locked: false };
    this.workspaces.set(name, workspace);
    this.workspacesById.set(workspace.id, workspace);
    this.attach(workspace, poolName);
    return workspace;
  }

  attach(user: Workspace | Project, poolName: string | undefined): void {
    user.poolName = poolName;
    this.#workspacesByPool = undefined;
  }

  workspacesOf(pool: Pool): Workspace[] {
    if (!this.#workspacesByPool) {
      this.#workspacesByPool = new Map();
      for (const workspace of this.workspaces.values()) {
        entry(this.#workspacesByPool, poolNameOf(workspace), () => []).push(workspace);
      }
    }
    return this.#workspacesByPool.get(pool.name) ?? [];
  }
}
