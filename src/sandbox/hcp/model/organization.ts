import { changeSwitches, type SwitchChanges, type Switches } from '../switches';
import { type AgentOptions, SimulatedAgent } from './agent';
import { Directory } from './directory';
import { Jobs } from './jobs';
import {
  type AgentRecord,
  type AgentToken,
  type Interruption,
  type Job,
  type Pool,
  type PoolScope,
  type Project,
  type Run,
  type RunSettings,
  type Workspace,
  poolNameOf,
} from './records';
import { Registry } from './registry';
import { Runs } from './runs';
import { World } from './world';

const DEFAULT_JOB_MS = 200;

export interface OrganizationOptions {
  organization?: string;
  seed?: number;
  switches?: SwitchChanges;
}

export interface WorkspaceOptions {
  /** A pool's name. The pool need not exist yet. */
  pool?: string;
  /** A project's name. The project is made if need be. */
  project?: string;
}

export interface RunOptions extends Partial<RunSettings>, WorkspaceOptions {
  /** A workspace's name. It is made if need be; with none, the run gets a workspace of its own. */
  workspace?: string;
}

/** The parts of the model, as the HTTP API uses them. */
export interface Model {
  organization: string;
  world: World;
  directory: Directory;
  jobs: Jobs;
  runs: Runs;
  registry: Registry;
}

/**
 * One HCP Terraform organization, with no HTTP. Its methods act as someone other than the product would, and the
 * records that they return stay current. A `pool` argument is a pool's name, or its ID once it exists.
 */
export class Organization {
  readonly organization: string;
  /** Assign to these at any time, or use `setSwitches`. */
  readonly switches: Switches;
  readonly events: World['events'];
  protected readonly model: Model;

  constructor({ organization = 'acme', seed = 1, switches = {} }: OrganizationOptions = {}) {
    const world = new World(seed);
    const directory = new Directory(world);
    const jobs = new Jobs(world, (name) => directory.poolNamed(name));
    const registry = new Registry(world, jobs, directory);
    this.model = { organization, world, directory, jobs, registry, runs: new Runs(world, jobs) };
    this.organization = organization;
    this.switches = world.switches;
    this.events = world.events;
    this.setSwitches(switches);
  }

  setSwitches(changes: SwitchChanges): void {
    changeSwitches(this.switches, changes);
  }

  addProject(name: string, { pool }: Pick<WorkspaceOptions, 'pool'> = {}): Project {
    const project = this.model.directory.project(name);
    this.model.directory.attach(project, this.#poolName(pool));
    return project;
  }

  addWorkspace(name: string, { pool, project = 'Default Project' }: WorkspaceOptions = {}): Workspace {
    const { directory } = this.model;
    return directory.addWorkspace(name, directory.project(project), this.#poolName(pool));
  }

  addWorkspaces(count: number, options: WorkspaceOptions & { prefix?: string } = {}): Workspace[] {
    return Array.from({ length: count }, () => this.addWorkspace(this.#workspaceName(options.prefix), options));
  }

  /** Moves a workspace to a pool, or with none back to its project's. */
  attachWorkspace(name: string, pool: string | undefined): void {
    this.model.directory.attach(this.workspace(name), this.#poolName(pool));
  }

  /** Detaches every workspace and project, after which the pool can be deleted. */
  detachAll(pool: string): void {
    const { directory } = this.model;
    for (const user of [...directory.workspaces.values(), ...directory.projects.values()]) {
      if (user.poolName === this.#poolName(pool)) directory.attach(user, undefined);
    }
  }

  lockWorkspace(name: string): void {
    this.workspace(name).locked = true;
  }

  unlockWorkspace(name: string): void {
    this.workspace(name).locked = false;
    this.model.runs.advance(this.workspace(name));
  }

  addPool(name: string, scope: Partial<PoolScope> = {}): Pool {
    return this.model.directory.addPool(name, scope);
  }

  renamePool(pool: string, name: string): void {
    this.model.directory.renamePool(this.#existingPool(pool), name);
  }

  deletePool(pool: string): void {
    this.model.directory.deletePool(this.#existingPool(pool));
  }

  addToken(pool: string, description = 'made by hand'): AgentToken {
    return this.model.directory.addToken(this.#existingPool(pool), description);
  }

  revokeToken(id: string): void {
    this.model.directory.revokeToken(found(this.model.directory.tokens.get(id), `agent token "${id}"`));
  }

  /** Starts an agent process on a token's secret. */
  startAgent(options: AgentOptions): SimulatedAgent {
    return new SimulatedAgent(this.model.registry, options);
  }

  /** Starts an agent outside Kubernetes: on the given token's secret, or on a new token of someone else's. */
  addVmAgent(options: ({ pool: string } | { token: string }) & { name?: string }): SimulatedAgent {
    const token = 'token' in options ? options.token : this.addToken(options.pool).secret;
    return this.startAgent({ token, name: options.name ?? `vm-${this.model.registry.records.size + 1}` });
  }

  queueRun(options: RunOptions): Run {
    const { planMs = DEFAULT_JOB_MS, applyMs = DEFAULT_JOB_MS, planOnly = false, restIn, hold } = options;
    const name = options.workspace ?? this.#workspaceName();
    const workspace = this.model.directory.workspaces.get(name) ?? this.addWorkspace(name, options);
    return this.model.runs.add(workspace, { planMs, applyMs, planOnly, restIn, hold });
  }

  queueRuns(count: number, options: RunOptions): Run[] {
    return Array.from({ length: count }, () => this.queueRun(options));
  }

  /** Lets a run go on from its `restIn` status. */
  confirmRun(run: Run): void {
    this.model.runs.confirm(run);
  }

  cancelRun(run: Run): void {
    this.model.runs.cancel(run);
  }

  /** Lifts a run's `hold`, and ends its running job now. */
  finishRun(run: Run): void {
    this.model.runs.finish(run);
  }

  /** Queues a job that no run list shows, as a drift check is. With Infinity it lasts until `finishJob`. */
  queueHiddenWork(pool: string, durationMs = DEFAULT_JOB_MS): Job {
    return this.model.jobs.enqueue({ kind: 'hidden', poolName: this.#poolName(pool), durationMs });
  }

  finishJob(job: Job): void {
    this.model.jobs.finish(job, 0);
  }

  pools(): Pool[] {
    return [...this.model.directory.pools.values()];
  }

  pool(pool: string): Pool | undefined {
    return this.model.directory.poolNamed(pool) ?? this.model.directory.pools.get(pool);
  }

  workspace(name: string): Workspace {
    return found(this.model.directory.workspaces.get(name), `workspace "${name}"`);
  }

  /** The tokens that are still valid. */
  tokens(pool?: string): AgentToken[] {
    return this.model.directory.tokensOf().filter((token) => this.#inPool(token.pool.name, pool));
  }

  /** Every token there has been, revoked ones included. */
  allTokens(): AgentToken[] {
    return [...this.model.directory.tokens.values()];
  }

  /** The service's records, dead ones included. A killed agent's record keeps its status for a while. */
  agents(pool?: string): AgentRecord[] {
    return [...this.model.registry.records.values()].filter((record) => this.#inPool(record.pool.name, pool));
  }

  /** The processes that really are running, registered and in touch, draining ones included. */
  liveAgents(pool?: string): SimulatedAgent[] {
    return [...this.model.registry.live].filter((agent) => this.#inPool(agent.record?.pool.name, pool));
  }

  runs(pool?: string): Run[] {
    return [...this.model.runs.all.values()].filter((run) => this.#inPool(poolNameOf(run.workspace), pool));
  }

  jobs(pool?: string): Job[] {
    return this.model.jobs.all.filter((job) => this.#inPool(job.poolName, pool));
  }

  interruptions(): Interruption[] {
    return [...this.model.jobs.interruptions];
  }

  /** The time that live agents have spent without a job, added up. */
  get idleAgentMs(): number {
    return this.model.registry.idleMs;
  }

  get peakLiveAgents(): number {
    return this.model.registry.peakLive;
  }

  /** Stops every timer and agent, so that no Pod goes on waiting for a held run. */
  end(): void {
    this.model.world.end();
    this.model.registry.killAll({ cause: 'simulator closed', injected: true });
  }

  #existingPool(pool: string): Pool {
    return found(this.pool(pool), `agent pool "${pool}"`);
  }

  #poolName(pool: string | undefined): string | undefined {
    return pool && (this.pool(pool)?.name ?? pool);
  }

  #inPool(poolName: string | undefined, pool: string | undefined): boolean {
    return pool === undefined || poolName === this.#poolName(pool);
  }

  #workspaceName(prefix = 'workspace'): string {
    return `${prefix}-${this.model.directory.workspaces.size + 1}`;
  }
}

function found<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`the simulator has no ${what}`);
  return value;
}
