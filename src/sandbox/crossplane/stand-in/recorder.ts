import { randomUUID } from 'node:crypto';
import type { KubeClient } from '../../../provider/kube/client';
import { events, type KubeObject } from '../../../provider/kube/objects';

const BURST = 25;
const REFILL_MS = 300_000;

export interface Note {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

interface History {
  tokens: number;
  refilledAt: number;
  series: Map<string, { name: string; count: number; firstTimestamp: string }>;
}

/** Records events as Go controllers do: repeats raise a count, and a noisy object's further events are dropped. */
export class Recorder {
  readonly #histories = new Map<string, History>();
  #writes: Promise<unknown> = Promise.resolve();

  constructor(private readonly client: KubeClient) {}

  record({ apiVersion, kind, metadata: { name, namespace, uid } }: KubeObject, note: Note): void {
    const now = Date.now();
    const key = `${uid} ${note.type}`;
    const history: History = this.#histories.get(key) ?? { tokens: BURST, refilledAt: now, series: new Map() };
    this.#histories.set(key, history);
    history.tokens = Math.min(BURST, history.tokens + (now - history.refilledAt) / REFILL_MS);
    history.refilledAt = now;
    if (history.tokens < 1) return;
    history.tokens -= 1;

    const lastTimestamp = new Date(now).toISOString();
    const text = `${note.reason} ${note.message}`;
    const series = history.series.get(text) ?? {
      name: `${name}.${randomUUID()}`,
      count: 0,
      firstTimestamp: lastTimestamp,
    };
    history.series.set(text, series);
    const event = {
      ...note,
      metadata: { name: series.name, namespace: namespace ?? 'default' },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      source: { component: 'crossplane' },
      count: ++series.count,
      firstTimestamp: series.firstTimestamp,
      lastTimestamp,
    };
    // Events are best effort: a terminating namespace refuses them.
    this.#writes = this.#writes.then(() => this.client.apply(events, event, 'crossplane')).catch(() => undefined);
  }
}
