import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../observability/errors';
import type { KubeClient } from '../../../provider/kube/client';
import type { Informer } from '../../../provider/kube/informer';
import type { KubeObject } from '../../../provider/kube/objects';
import { type Condition, conditionOf, conditionsOf } from '../../clusters/manifests';
import { PAUSED, type Status } from '../api';

export const SYNCED: Condition = { type: 'Synced', status: 'True', reason: 'ReconcileSuccess' };
export const AVAILABLE: Condition = { type: 'Ready', status: 'True', reason: 'Available' };
export const DELETING: Condition = { type: 'Ready', status: 'False', reason: 'Deleting' };
export const RECONCILE_PAUSED: Condition = {
  type: 'Synced',
  status: 'False',
  reason: 'ReconcilePaused',
  message: 'Reconciliation (including deletion) is paused via the pause annotation',
};

export function unsynced(cause: unknown): Condition {
  return { type: 'Synced', status: 'False', reason: 'ReconcileError', message: messageOf(cause) };
}

export function isPaused({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[PAUSED] === 'true';
}

/** Marks Crossplane's own conditions with the generation. Those that a function returns carry none. */
export function stamped({ metadata }: KubeObject, ...conditions: Condition[]): Condition[] {
  return conditions.map((condition) => ({ ...condition, observedGeneration: metadata.generation }));
}

/** Writes to claims or composites. Each write fails on a stale object, and one that would change nothing is skipped. */
export class Writer<T extends KubeObject & { status?: Status }> {
  constructor(
    private readonly client: KubeClient,
    private readonly informer: Informer<T>,
  ) {}

  async update(before: T, after: T, subresource?: string): Promise<T> {
    if (isDeepStrictEqual(before, JSON.parse(JSON.stringify(after)))) return before;
    return this.informer.remember(await this.client.replace(this.informer.type, after, subresource));
  }

  dropFinalizer(object: T, finalizer: string): Promise<T> {
    if (!object.metadata.finalizers?.includes(finalizer)) return Promise.resolve(object);
    const finalizers = object.metadata.finalizers.filter((name) => name !== finalizer);
    return this.client.replace(this.informer.type, { ...object, metadata: { ...object.metadata, finalizers } });
  }

  /** Sets some conditions and leaves the others. `fields` replaces the rest of the status. */
  setStatus(object: T, changes: Condition[], fields: Status | undefined = object.status): Promise<T> {
    const conditions = new Map(conditionsOf(object).map((condition) => [condition.type, condition]));
    for (const change of changes) {
      const old = conditionOf(object, change.type);
      const same = old?.status === change.status && old.reason === change.reason && old.message === change.message;
      const lastTransitionTime = same ? old.lastTransitionTime : new Date().toISOString().replace(/\.\d+/, '');
      conditions.set(change.type, { lastTransitionTime, ...change });
    }
    return this.update(object, { ...object, status: { ...fields, conditions: [...conditions.values()] } }, 'status');
  }
}

export function withFinalizer({ metadata }: KubeObject, finalizer: string): string[] {
  return [...new Set([...(metadata.finalizers ?? []), finalizer])];
}
