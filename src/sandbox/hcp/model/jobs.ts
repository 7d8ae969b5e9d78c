import type { SimulatedAgent } from './agent';
import type { AgentRecord, Cause, Interruption, Job, Pool } from './records';
import { type Cancel, entry, type World } from './world';

/** A pool's agents that could take a job. Those in `polling` are sitting out the pickup lag. */
interface Takers {
  resting: SimulatedAgent[];
  polling: Map<SimulatedAgent, Cancel>;
}

/** Each pool's queue of jobs, their hand-over to agents, and their running time. */
export class Jobs {
  readonly all: Job[] = [];
  readonly interruptions: Interruption[] = [];

  /** By pool name, because work can wait for a pool that does not exist yet. */
  readonly #waiting = new Map<string | undefined, Job[]>();
  readonly #takers = new Map<Pool, Takers>();
  readonly #running = new Map<Job, { agent: SimulatedAgent | undefined; cancel: Cancel }>();
  readonly #concurrent = new Set<Job>();

  constructor(
    private readonly world: World,
    private readonly poolNamed: (name: string) => Pool | undefined,
  ) {
    world.events.on('poolRenamed', (pool, previousName) => {
      for (const job of this.#queue(previousName).splice(0)) this.#queue((job.poolName = pool.name)).push(job);
    });
  }

  /** A job with no pool runs at once, on the service's own machines. */
  enqueue(work: Pick<Job, 'kind' | 'run' | 'poolName' | 'durationMs'>): Job {
    const job: Job = { ...work, queuedAt: Date.now() };
    this.all.push(job);
    job.run?.jobs.push(job);
    if (job.poolName === undefined) this.#start(job, undefined);
    else {
      this.#queue(job.poolName).push(job);
      const pool = this.poolNamed(job.poolName);
      if (pool) this.#dispatch(pool);
    }
    return job;
  }

  setAvailable(agent: SimulatedAgent, pool: Pool, available: boolean): void {
    const { resting, polling } = entry(this.#takers, pool, () => ({ resting: [], polling: new Map() }));
    if (available === (polling.has(agent) || resting.includes(agent))) return;
    if (available) resting.push(agent);
    else {
      polling.get(agent)?.();
      polling.delete(agent);
      remove(resting, agent);
    }
    this.#dispatch(pool);
  }

  /** Picks up what a changed switch or a freed concurrency slot has made possible. */
  dispatchAll(): void {
    for (const pool of this.#takers.keys()) this.#dispatch(pool);
  }

  /** Gives the agent its pool's next job, if one may start. */
  handOver(agent: SimulatedAgent, pool: Pool): void {
    const queue = this.#queue(pool.name);
    const capped = this.#concurrent.size >= this.world.switches.runStates.concurrency;
    const job = queue.find((waiting) => !capped || !isRunPhase(waiting));
    if (!job) return;
    remove(queue, job);
    if (isRunPhase(job)) this.#concurrent.add(job);
    this.#start(job, agent);
  }

  /** Ends the work now. A job that has not started will take `durationMs` when it does. */
  finish(job: Job, durationMs: number): void {
    if (job.startedAt === undefined) job.durationMs = durationMs;
    else this.#stopWork(job);
  }

  cancel(job: Job): void {
    remove(this.#queue(job.poolName), job);
    this.#end(job, 'canceled');
    this.#stopWork(job);
  }

  /** The agent's word that the job is done. */
  report(job: Job): void {
    if (this.#end(job, 'finished')) this.world.events.emit('jobFinished', job);
  }

  interrupt(agent: AgentRecord, cause: Cause): void {
    const { job } = agent;
    if (!job || !this.#end(job, 'interrupted')) return;
    const interruption = { ...cause, at: Date.now(), job, run: job.run, agent };
    this.interruptions.push(interruption);
    this.world.events.emit('interruption', interruption);
  }

  #queue(poolName: string | undefined): Job[] {
    return entry(this.#waiting, poolName, () => []);
  }

  #dispatch(pool: Pool): void {
    const takers = this.#takers.get(pool);
    if (!takers) return;
    const { resting, polling } = takers;
    while (polling.size < this.#queue(pool.name).length && resting.length > 0) {
      const [agent] = resting.splice(Math.floor(this.world.random() * resting.length), 1) as [SimulatedAgent];
      const { ms, spreadMs } = this.world.switches.pickupLag;
      const poll = (): void => {
        this.handOver(agent, pool);
        if (polling.delete(agent)) resting.push(agent);
      };
      polling.set(agent, this.world.after(ms + this.world.random() * spreadMs, poll));
    }
  }

  #start(job: Job, agent: SimulatedAgent | undefined): void {
    job.startedAt = Date.now();
    job.agentName = agent?.name;
    this.#running.set(job, { agent, cancel: this.world.after(job.durationMs, () => this.#stopWork(job)) });
    agent?.take(job);
    this.world.events.emit('jobStarted', job, agent);
  }

  #stopWork(job: Job): void {
    const work = this.#running.get(job);
    if (!work) return;
    this.#running.delete(job);
    work.cancel();
    if (work.agent) work.agent.workDone();
    else this.report(job);
  }

  #end(job: Job, outcome: Job['outcome']): boolean {
    if (job.outcome) return false;
    job.outcome = outcome;
    job.endedAt = Date.now();
    this.#concurrent.delete(job);
    return true;
  }
}

function isRunPhase({ kind }: Job): boolean {
  return kind === 'plan' || kind === 'apply';
}

export function remove<T>(items: T[], item: T): void {
  const index = items.indexOf(item);
  if (index >= 0) items.splice(index, 1);
}
