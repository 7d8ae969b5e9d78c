import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type PQueue from 'p-queue';
import { hasStatus, type KubeClient, pathOf } from '../../provider/kube/client';
import { type Metadata, pods } from '../../provider/kube/objects';
import type { PodStatus } from './pod-status';

const RETRY_MS = 250;

export interface WriterContext {
  client: KubeClient;
  /** Shared by all Pods, so that a burst does not open a connection for each. */
  queue: PQueue;
  /** While this is false, nothing is sent. */
  mayWrite: () => boolean;
  onError: (error: unknown) => void;
}

/** Brings the API server up to date with one Pod: in order, skipping what is superseded, and retrying for ever. */
export class PodWriter {
  /** What should become true. `flush` makes it so. */
  readonly wanted: { node?: string; status?: PodStatus; removed?: boolean } = {};
  /** What has. */
  readonly written: PodWriter['wanted'] = {};
  #flushing: Promise<void> | undefined;

  constructor(
    private readonly pod: Metadata,
    private readonly context: WriterContext,
    private readonly onBound: () => void,
  ) {}

  flush(): Promise<void> {
    if (!this.#flushing && this.#next()) this.#flushing = this.#drain();
    return this.#flushing ?? Promise.resolve();
  }

  async #drain(): Promise<void> {
    do {
      try {
        await this.context.queue.add(async () => this.#next()?.());
      } catch (error) {
        if (hasStatus(error, 404)) this.written.removed = true;
        else {
          this.context.onError(error);
          await sleep(RETRY_MS);
        }
      }
    } while (this.#next());
    this.#flushing = undefined;
  }

  #next(): (() => Promise<void>) | undefined {
    const { wanted, written } = this;
    if (written.removed || !this.context.mayWrite()) return undefined;
    if (wanted.node && !written.node) return () => this.#bind(wanted.node);
    if (wanted.status && !isDeepStrictEqual(wanted.status, written.status)) return () => this.#report(wanted.status);
    return wanted.removed ? () => this.#remove() : undefined;
  }

  async #bind(node: string | undefined): Promise<void> {
    const { name, uid } = this.pod;
    const body = { apiVersion: 'v1', kind: 'Binding', metadata: { name, uid }, target: { kind: 'Node', name: node } };
    // A conflict means that it is being deleted, or that an attempt whose answer was lost went through.
    await this.context.client.request('POST', pathOf(pods, this.pod, 'binding'), { body }).catch(ignoreConflict);
    this.written.node = node;
    this.onBound();
  }

  /** A strategic merge keeps the conditions that others set, such as an eviction's. */
  async #report(status: PodStatus | undefined): Promise<void> {
    await this.context.client.request('PATCH', pathOf(pods, this.pod, 'status'), {
      body: { metadata: { uid: this.pod.uid }, status },
      contentType: 'application/strategic-merge-patch+json',
    });
    this.written.status = status;
  }

  async #remove(): Promise<void> {
    const options = { gracePeriodSeconds: 0, preconditions: { uid: this.pod.uid } };
    await this.context.client.delete(pods, this.pod, options).catch(ignoreConflict);
    this.written.removed = true;
  }
}

function ignoreConflict(error: unknown): void {
  if (!hasStatus(error, 409)) throw error;
}
