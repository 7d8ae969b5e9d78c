import { type Jobs, remove } from './jobs';
import { type Job, newId, poolNameOf, type Run, type RunSettings, setStatus, tracked, type Workspace } from './records';
import { isBeforePlan, isDiscardable, isFinal, type RunStatus } from './run-statuses';
import { entry, type World } from './world';

const PHASES = {
  plan: { queuing: 'queuing', queued: 'plan_queued', running: 'planning' },
  apply: { queuing: 'queuing_apply', queued: 'apply_queued', running: 'applying' },
} as const;

/** Takes runs through their statuses, one ordinary run to a workspace at a time. */
export class Runs {
  /** By ID, oldest first. */
  readonly all = new Map<string, Run>();

  /** Each workspace's unfinished ordinary runs, in order. */
  readonly #lines = new Map<Workspace, Run[]>();
  readonly #begun = new WeakSet<Run>();
  /** What each resting run does once it is confirmed. */
  readonly #resting = new Map<Run, () => void>();

  constructor(
    private readonly world: World,
    private readonly jobs: Jobs,
  ) {
    world.events.on('jobStarted', ({ run, kind }) => {
      if (run && (kind === 'plan' || kind === 'apply')) setStatus(run, PHASES[kind].running);
    });
    world.events.on('jobFinished', (job) => this.#afterJob(job));
    world.events.on('jobLost', ({ run }) => run && this.#end(run, 'errored'));
  }

  add(workspace: Workspace, settings: RunSettings): Run {
    const run: Run = {
      ...settings,
      ...tracked<RunStatus>('pending'),
      id: newId('run'),
      workspace,
      createdAt: Date.now(),
      jobs: [],
    };
    this.all.set(run.id, run);
    if (run.planOnly || run.restIn === 'planned_and_saved') this.#begin(run);
    else {
      entry(this.#lines, workspace, () => []).push(run);
      this.advance(workspace);
    }
    return run;
  }

  /** Starts the workspace's next run, unless one is under way or it is locked. */
  advance(workspace: Workspace): void {
    const next = this.#lines.get(workspace)?.[0];
    if (!next || workspace.locked || this.#begun.has(next)) return;
    workspace.currentRun = next;
    this.#begin(next);
  }

  confirm(run: Run): void {
    const resume = this.#resting.get(run);
    if (!resume) throw new Error(`cannot confirm run "${run.id}": it is ${run.status}, not resting`);
    this.#resting.delete(run);
    resume();
  }

  cancel(run: Run): void {
    this.#end(run, isDiscardable(run.status) ? 'discarded' : 'canceled');
    for (const job of run.jobs) this.jobs.cancel(job);
  }

  /** Lifts the hold, and ends the job that is running. */
  finish(run: Run): void {
    run.hold = undefined;
    const job = run.jobs.at(-1);
    if (job) this.jobs.finish(job, job.kind === 'apply' ? run.applyMs : run.planMs);
  }

  #begin(run: Run): void {
    this.#begun.add(run);
    const plan = (): void => this.#queue(run, 'plan');
    if (run.restIn && isBeforePlan(run.restIn)) this.#rest(run, run.restIn, plan);
    else plan();
  }

  #queue(run: Run, kind: 'plan' | 'apply'): void {
    const { queuing, queued } = PHASES[kind];
    this.#passThrough(run, queuing, () => {
      setStatus(run, this.world.switches.runStates.waitInQueuing ? queuing : queued);
      const durationMs = run.hold === kind ? Infinity : run[`${kind}Ms`];
      this.jobs.enqueue({ kind, run, poolName: poolNameOf(run.workspace), durationMs });
    });
  }

  #afterJob({ run, kind, poolName }: Job): void {
    if (!run) return;
    if (kind === 'apply') return this.#end(run, 'applied');
    const { policyJobMs, unlistedJobMs } = this.world.switches.hiddenWork;
    if (kind === 'plan' && unlistedJobMs > 0)
      this.jobs.enqueue({ kind: 'hidden', poolName, durationMs: unlistedJobMs });
    if (kind === 'plan' && policyJobMs > 0) {
      setStatus(run, 'post_plan_running');
      this.jobs.enqueue({ kind: 'policy', run, poolName, durationMs: policyJobMs });
    } else this.#afterPlan(run);
  }

  #afterPlan(run: Run): void {
    const proceed = (): void => {
      if (run.planOnly) this.#end(run, 'planned_and_finished');
      else this.#passThrough(run, 'confirmed', () => this.#queue(run, 'apply'));
    };
    if (run.restIn && !isBeforePlan(run.restIn)) this.#rest(run, run.restIn, proceed);
    else if (run.planOnly) proceed();
    else this.#passThrough(run, 'planned', proceed);
  }

  #rest(run: Run, status: RunStatus, resume: () => void): void {
    setStatus(run, status);
    this.#resting.set(run, resume);
  }

  #passThrough(run: Run, status: RunStatus, next: () => void): void {
    const { transientMs } = this.world.switches.runStates;
    if (transientMs === 0) return next();
    setStatus(run, status);
    this.world.after(transientMs, () => isFinal(run.status) || next());
  }

  #end(run: Run, status: RunStatus): void {
    if (isFinal(run.status)) return;
    setStatus(run, status);
    this.#resting.delete(run);
    remove(this.#lines.get(run.workspace) ?? [], run);
    this.advance(run.workspace);
  }
}
