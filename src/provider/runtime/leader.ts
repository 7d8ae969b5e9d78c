import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../observability/errors';
import type { Logger } from '../../observability/log';
import { hasStatus, type KubeClient } from '../kube/client';
import { type Lease, leases, type ObjectRef } from '../kube/objects';

const LEASE_SECONDS = 30;
/** A leader stops this long after its last renewal, which leaves its slowest write time to land before a successor starts. */
const RENEW_DEADLINE_MS = 15_000;
const RENEW_EVERY_MS = 4_000;
const CAMPAIGN_EVERY_MS = 1_000;

/** The steady clock stands still while a machine is suspended, and the wall clock can be set back. */
interface Moment {
  steady: number;
  wall: number;
}

/** Elects one replica by a Lease. Expiry is timed by our own clock, so the replicas' clocks need not agree. */
export class Election {
  readonly #identity = `${hostname()}_${randomBytes(6).toString('hex')}`;
  readonly #ref: ObjectRef;
  #renewedAt: Moment | undefined;
  #claiming: Promise<boolean> | undefined;
  #seen = { version: '', at: 0 };
  #resigned = false;

  constructor(
    private readonly client: KubeClient,
    namespace: string,
    private readonly log: Logger,
  ) {
    this.#ref = { name: 'crossplane-leader-election-provider-tfagents', namespace };
  }

  /** Checked before every write, since a process that was paused wakes up in the middle of its work. */
  get leading(): boolean {
    if (!this.#renewedAt || this.#resigned) return false;
    const { steady, wall } = this.#renewedAt;
    return Math.max(performance.now() - steady, Date.now() - wall) < RENEW_DEADLINE_MS;
  }

  /** Resolves once we lead. `onLost` runs if that ends without `resign`. */
  async win(onLost: () => void): Promise<void> {
    while (!(await (this.#claiming = this.#claim()))) await sleep(CAMPAIGN_EVERY_MS);
    this.log.info('Became the leader', { identity: this.#identity });
    void (async () => {
      while (this.leading) {
        await sleep(RENEW_EVERY_MS);
        if (this.leading) await (this.#claiming = this.#claim());
      }
      if (!this.#resigned) onLost();
    })();
  }

  /** Frees the Lease, so that a standby need not wait for it to expire. */
  async resign(): Promise<void> {
    this.#resigned = true;
    // A claim that is under way may still win.
    await this.#claiming;
    if (!this.#renewedAt) return;
    const change = { expect: { '/spec/holderIdentity': this.#identity }, values: { '/spec/holderIdentity': '' } };
    await this.client.set(leases, this.#ref, change);
  }

  async #claim(): Promise<boolean> {
    const startedAt = { steady: performance.now(), wall: Date.now() };
    try {
      const lease = await this.client.get(leases, this.#ref, RENEW_EVERY_MS);
      if (this.#resigned) return false;
      if (lease && this.#heldByAnother(lease)) {
        this.#renewedAt = undefined;
        return false;
      }
      const now = new Date().toISOString().replace('Z', '000Z');
      const ours = lease?.spec?.holderIdentity === this.#identity;
      const spec = {
        holderIdentity: this.#identity,
        leaseDurationSeconds: LEASE_SECONDS,
        renewTime: now,
        acquireTime: ours ? lease.spec?.acquireTime : now,
        leaseTransitions: (lease?.spec?.leaseTransitions ?? 0) + (lease && !ours ? 1 : 0),
      };
      await (lease
        ? this.client.replace(leases, { ...lease, spec })
        : this.client.create(leases, { metadata: this.#ref, spec }));
      this.#renewedAt = startedAt;
      return !this.#resigned;
    } catch (error) {
      if (!hasStatus(error, 409)) this.log.warn('Cannot take or renew the Lease', { error: messageOf(error) });
      return false;
    }
  }

  #heldByAnother({ metadata, spec }: Lease): boolean {
    if (!spec?.holderIdentity || spec.holderIdentity === this.#identity) return false;
    const version = metadata.resourceVersion ?? '';
    if (version !== this.#seen.version) this.#seen = { version, at: performance.now() };
    return performance.now() - this.#seen.at < (spec.leaseDurationSeconds ?? LEASE_SECONDS) * 1_000;
  }
}
