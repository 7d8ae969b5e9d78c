import { randomBytes } from 'node:crypto';
import { messageOf } from '../../observability/errors';
import type { Logger } from '../../observability/log';
import type { KubeClient } from '../kube/client';
import { events, keyOf, type KubeObject } from '../kube/objects';
import { timestamp } from './conditions';

const REPEAT_AFTER_MS = 600_000;
const MAX_MESSAGE_LENGTH = 1_000;

export type Events = Record<'normal' | 'warn', (reason: string, message: string) => void>;

/** Records what happened, in the log and as a Kubernetes event. A repeat within ten minutes is dropped. */
export class Recorder {
  readonly #recordedAt = new Map<string, number>();
  readonly #sending = new Set<Promise<unknown>>();

  constructor(
    private readonly client: KubeClient,
    private readonly log: Logger,
  ) {}

  about(object: KubeObject): Events {
    return {
      normal: (reason, message) => this.#record(object, 'Normal', reason, message),
      warn: (reason, message) => this.#record(object, 'Warning', reason, message),
    };
  }

  async flush(): Promise<void> {
    await Promise.all(this.#sending);
  }

  #record({ apiVersion, kind, metadata }: KubeObject, type: string, reason: string, message: string): void {
    for (const [old, at] of this.#recordedAt) {
      if (Date.now() - at < REPEAT_AFTER_MS) break;
      this.#recordedAt.delete(old);
    }
    const { name, namespace, uid } = metadata;
    const key = [uid, reason, message].join();
    if (this.#recordedAt.has(key)) return;
    this.#recordedAt.set(key, Date.now());

    this.log[type === 'Normal' ? 'info' : 'warn']('Event', { kind, name: keyOf(metadata), reason, detail: message });
    const sending = this.client
      .create(events, {
        metadata: {
          name: `${name.slice(0, 200).replace(/[-.]+$/, '')}.${randomBytes(8).toString('hex')}`,
          namespace: namespace ?? 'default',
        },
        involvedObject: { apiVersion, kind, name, namespace, uid },
        type,
        reason,
        message: message.slice(0, MAX_MESSAGE_LENGTH),
        count: 1,
        firstTimestamp: timestamp(),
        lastTimestamp: timestamp(),
        source: { component: 'provider-tfagents' },
      })
      // A namespace that is being deleted takes no new objects. The log still has it.
      .catch((error: unknown) => this.log.debug('Cannot record an event', { error: messageOf(error) }))
      .finally(() => this.#sending.delete(sending));
    this.#sending.add(sending);
  }
}
