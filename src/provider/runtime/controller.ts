import { isDeepStrictEqual } from 'node:util';
import { DURATION_PATTERN, durationMs } from '../../../apis/duration';
import { messageOf } from '../../observability/errors';
import type { Logger } from '../../observability/log';
import type { Connections } from '../config/connections';
import type { Usages } from '../config/usages';
import { hasStatus, type KubeClient } from '../kube/client';
import { isDeleting, keyOf, type KubeObject } from '../kube/objects';
import { holds, notReady, type Verdict } from './conditions';
import type { ConnectionSecrets } from './connection-secrets';
import { Conflict, StepError, Waiting } from './errors';
import type { Recorder } from './events';
import type { ManagedKind } from './kind';
import { Lifecycle } from './lifecycle';
import { ageMs, annotationOf, isPaused, type Managed, type ManagedStatus, may, uidOf } from './managed';
import type { ManagedMetrics } from './metrics';
import { ResourcePass } from './pass';
import { Depth, type Pacer, WorkQueue } from './queue';
import type { Store } from './store';

const RECONCILE_REQUESTED = 'crossplane.io/reconcile-requested-at';
const AFTER_LOST_RACE_MS = 200;
const WHILE_WAITING_MS = 5_000;
/** A new resource's first waits pass in moments, and every status write costs its composite's event allowance. */
const QUIET_YOUTH_MS = 4_000;

export interface Runtime {
  client: KubeClient;
  connections: Connections;
  usages: Usages;
  secrets: ConnectionSecrets;
  recorder: Recorder;
  metrics: ManagedMetrics;
  log: Logger;
  pollMs: () => number;
}

/** Runs one kind's lifecycle in both scopes, and turns each outcome into conditions, events and the next visit. */
export class Controller<Parameters extends { fleetId?: string }, Observed extends object, External> {
  readonly queue: WorkQueue;
  readonly #lifecycle: Lifecycle<Parameters, Observed, External>;
  /** The cache may show these with our finalizer for a moment longer, and a pass would then make records for nobody. */
  readonly #released = new Set<string>();

  constructor(
    readonly store: Store<Parameters, Observed>,
    private readonly kind: ManagedKind<Parameters, Observed, External>,
    private readonly runtime: Runtime,
    pacer?: Pacer,
  ) {
    this.#lifecycle = new Lifecycle(kind, runtime);
    this.queue = new WorkQueue((key, depth) => this.#visit(key, depth), pacer);
    store.listen((current, previous) => {
      if (current && (!previous || asksForWork(current, previous))) this.wake(current);
      if (!current && previous) this.#forget(previous);
    });
  }

  wake(resource: KubeObject | undefined, depth: Depth = Depth.Full): void {
    if (resource) this.queue.add(keyOf(resource.metadata), depth);
  }

  async #visit(key: string, depth: Depth): Promise<void> {
    const resource = this.store.get(key);
    if (!resource || this.#released.has(uidOf(resource))) return;
    const { client, secrets, recorder, metrics, log } = this.runtime;
    const tools = { client, secrets, informer: this.store.informerOf(resource), events: recorder.about(resource) };
    const pass = new ResourcePass(resource, depth === Depth.Full, tools);
    try {
      const fields = depth === Depth.Status ? {} : await this.#reconcile(key, pass);
      if (fields) {
        pass.report(this.kind.live?.(pass.resource));
        await pass.saveStatus(fields);
        metrics.observed(resource, pass.resource);
      }
    } catch (error) {
      if (!hasStatus(error, 404, 409))
        log.warn('Cannot save status', { kind: resource.kind, name: key, error: messageOf(error) });
      this.queue.retry(key);
    }
    // It may have gone during the pass, which then took hold of things again.
    if (!this.store.byUid(uidOf(resource))) this.#forget(resource);
  }

  /** Returns the status fields to save beside what was reported, or nothing if status should be left alone. */
  async #reconcile(
    key: string,
    pass: ResourcePass<Parameters, Observed>,
  ): Promise<ManagedStatus<Observed> | undefined> {
    const { resource, events } = pass;
    const requestedAt = annotationOf(resource, RECONCILE_REQUESTED);
    const fields = (): ManagedStatus<Observed> => ({
      observedGeneration: pass.generation,
      deletionPolicy: may(resource, 'Delete') ? 'Delete' : 'Orphan',
      lastHandledReconcileAt: requestedAt ?? resource.status?.lastHandledReconcileAt,
    });
    if (isPaused(resource)) {
      const message = 'Paused by the crossplane.io/paused annotation or by empty managementPolicies';
      events.normal('ReconciliationPaused', message);
      pass.report({ verdicts: [{ type: 'Synced', holds: false, reason: 'ReconcilePaused', message }] });
      return fields();
    }
    if (requestedAt && requestedAt !== resource.status?.lastHandledReconcileAt) {
      events.normal('ReconcileRequestHandled', `Handled the request of ${requestedAt}`);
    }

    let error: unknown;
    try {
      const outcome = await this.#lifecycle.run(pass);
      this.runtime.metrics.reconciled(resource, outcome);
      if (outcome === 'gone') {
        this.#released.add(uidOf(resource));
        return undefined;
      }
      pass.report({ verdicts: [SYNCED] });
      this.queue.succeeded(key);
      this.queue.addAfter(key, this.#pollMs(resource));
    } catch (thrown) {
      error = thrown;
    }
    this.kind.settled?.(pass.resource, error);
    const worthSaving = error === undefined || this.#failed(key, pass, error);
    if (pass.revisitMs < Infinity) this.queue.addAfter(key, pass.revisitMs, Depth.Light);
    return worthSaving ? fields() : undefined;
  }

  /** Returns whether status should say so. */
  #failed(key: string, pass: ResourcePass<Parameters, Observed>, error: unknown): boolean {
    const { resource, events } = pass;
    const message = messageOf(error);
    const unready = (detail?: string): Verdict[] => {
      if (isDeleting(resource)) return [notReady('Deleting', detail)];
      return holds(resource.status?.conditions, 'Ready') ? [] : [notReady('Creating', detail)];
    };
    if (hasStatus(error, 404, 409)) {
      this.queue.addAfter(key, AFTER_LOST_RACE_MS, pass.full ? Depth.Full : Depth.Light);
      return false;
    }
    if (error instanceof Waiting) {
      pass.report({ verdicts: [SYNCED, ...unready(message)] });
      pass.revisit(WHILE_WAITING_MS);
      this.queue.addAfter(key, this.#pollMs(resource));
      return isDeleting(resource) || ageMs(resource) > QUIET_YOUTH_MS;
    }
    const conflict = error instanceof Conflict;
    events.warn(
      conflict ? 'Conflict' : error instanceof StepError ? error.reason : 'CannotUpdateManagedResource',
      message,
    );
    const verdicts = conflict ? [notReady('Conflict', message)] : unready();
    pass.report({ verdicts: [{ type: 'Synced', holds: false, reason: 'ReconcileError', message }, ...verdicts] });
    this.queue.retry(key);
    return true;
  }

  /** A little random, so that resources made together do not stay together. */
  #pollMs(resource: Managed): number {
    const override = annotationOf(resource, 'crossplane.io/poll-interval') ?? '';
    const own = DURATION_PATTERN.test(override) ? durationMs(override) : 0;
    return (own > 0 ? Math.max(own, 1_000) : this.runtime.pollMs()) * (0.9 + Math.random() / 10);
  }

  #forget(resource: Managed<Parameters, Observed>): void {
    if (!this.store.get(keyOf(resource.metadata))) this.queue.forget(keyOf(resource.metadata));
    this.#released.delete(uidOf(resource));
    this.kind.forget?.(resource);
    this.runtime.connections.release(resource);
    this.runtime.metrics.forget(resource);
  }
}

const SYNCED: Verdict = { type: 'Synced', holds: true, reason: 'ReconcileSuccess' };

/** Status changes ask for nothing, and neither do the stamps of a failing create, which would defeat its back-off. */
function asksForWork(current: KubeObject, previous: KubeObject): boolean {
  const essence = ({ metadata }: KubeObject): unknown[] => [
    metadata.generation,
    metadata.labels,
    metadata.deletionTimestamp && metadata.finalizers,
    Object.entries(metadata.annotations ?? {}).filter(([key]) => !/external-create-(pending|failed)$/.test(key)),
  ];
  return !isDeepStrictEqual(essence(current), essence(previous));
}
