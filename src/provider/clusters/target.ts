import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf } from '../../observability/errors';
import { hasStatus, KubeClient } from '../kube/client';
import { Informer } from '../kube/informer';
import * as kube from '../kube/objects';
import { LABEL, MANAGED_BY, selectorOf } from '../marks';
import { PROVIDER_ACCOUNT } from './access';
import { type CachedDeployment, type CachedPod, leanDeployment, leanJob, leanPod } from './cached';
import { identityNames, inlineKubeConfig } from './kubeconfig';

// A silent server is given up on after one interval, two time-outs and one retry: eleven seconds at most.
const PROBE_EVERY_MS = 3_000;
const PROBE_RETRY_MS = 1_000;
const PROBE_TIMEOUT_MS = 3_500;
const FAILURES_FOR_VERDICT = 2;

/** Our namespace in one cluster: a live copy of our objects there, and whether that copy can be believed. */
export class Target {
  readonly client: KubeClient;
  readonly pods: Informer<CachedPod>;
  readonly deployments: Informer<CachedDeployment>;
  readonly jobs: Informer<kube.Job>;
  readonly secrets: Informer<kube.Secret>;
  readonly budgets: Informer<kube.DisruptionBudget>;
  /** Why the cluster cannot be used, once that is more than a blip. */
  problem: string | undefined;
  /** When it last became unusable. Its agents may have died then, so earlier pings prove nothing. */
  failedAt = 0;
  /** The names behind our own access, which no Pod template may use. */
  identity: string[] = [];

  readonly #informers: Pick<Informer<kube.KubeObject>, 'synced' | 'error' | 'restart' | 'stop'>[];
  readonly #listeners = new Map<() => void, string>();
  #access: string | KubeConfig;
  #failures = 0;
  #probe: NodeJS.Timeout;
  #wasSynced = false;
  #closed = false;

  /** `access` is a kubeconfig's text, or the provider's own configuration. */
  constructor(
    readonly namespace: string,
    access: string | KubeConfig,
    beforeWrite: () => void,
  ) {
    this.client = new KubeClient(this.#load((this.#access = access)), { beforeWrite });
    const watch = <T extends kube.KubeObject>(type: kube.ResourceType<T>, trim?: (object: T) => T): Informer<T> =>
      new Informer(this.client, type, {
        namespace,
        labelSelector: `${selectorOf(MANAGED_BY)},${LABEL.share}`,
        trim,
        index: shareOf,
        onChange: (current, previous) => this.#notify(shareOf(current ?? previous)),
        onState: () => this.#stateChanged(),
      });
    this.#informers = [
      (this.pods = watch(kube.pods, leanPod)),
      (this.deployments = watch(kube.deployments, leanDeployment)),
      (this.jobs = watch(kube.jobs, leanJob)),
      (this.secrets = watch(kube.secrets)),
      (this.budgets = watch(kube.disruptionBudgets)),
    ];
    this.#probe = setTimeout(() => void this.#check(), PROBE_RETRY_MS);
  }

  get synced(): boolean {
    return this.problem === undefined && this.#informers.every(({ synced }) => synced);
  }

  /** Takes new credentials without forgetting what is cached, so that a rotated kubeconfig is no outage. */
  use(access: string | KubeConfig): void {
    if (access === this.#access) return;
    this.client.reconfigure(this.#load(access));
    this.#access = access;
    this.#failures = 0;
    for (const informer of this.#informers) informer.restart();
  }

  /** Calls `listener` when an object of the share changes, or the cluster's state does. Returns how to stop that. */
  listen(share: string, listener: () => void): () => void {
    this.#listeners.set(listener, share);
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#probe);
    for (const informer of this.#informers) informer.stop();
    void this.client.close();
  }

  #load(access: string | KubeConfig): KubeConfig {
    const config = typeof access === 'string' ? inlineKubeConfig(access) : access;
    this.identity = [PROVIDER_ACCOUNT, ...identityNames(config, this.namespace)];
    return config;
  }

  /** A watch cannot tell a quiet cluster from a dead one, so we ask for a Pod that does not exist. */
  async #check(): Promise<void> {
    const ref = { name: 'tfagents-probe', namespace: this.namespace };
    const probeError = await this.client.get(kube.pods, ref, PROBE_TIMEOUT_MS).then(
      () => undefined,
      (error: unknown) => error,
    );
    if (this.#closed) return;
    const error = probeError ?? this.#informers.find((informer) => informer.error)?.error;
    this.#failures = error ? this.#failures + 1 : 0;
    if (this.#failures >= FAILURES_FOR_VERDICT && this.problem === undefined) {
      this.problem = explainFailure(error);
      this.failedAt = Date.now();
      // The watches may be hanging on dead connections, and must not pass for current when the cluster returns.
      for (const informer of this.#informers) informer.restart();
      this.#notify();
    } else if (!error) this.#stateChanged();
    this.#probe = setTimeout(() => void this.#check(), error && !this.problem ? PROBE_RETRY_MS : PROBE_EVERY_MS);
  }

  #stateChanged(): void {
    if (this.#failures === 0 && this.#informers.every(({ synced }) => synced)) this.problem = undefined;
    if (this.synced === this.#wasSynced) return;
    this.#wasSynced = this.synced;
    this.#notify();
  }

  #notify(share?: string): void {
    for (const [listener, wanted] of this.#listeners) if (share === undefined || share === wanted) listener();
  }
}

function shareOf(object: kube.KubeObject | undefined): string | undefined {
  return object?.metadata.labels?.[LABEL.share];
}

function explainFailure(error: unknown): string {
  if (hasStatus(error, 401)) return "its API server does not accept the kubeconfig's credentials";
  if (hasStatus(error, 403)) return `its API server refuses us: ${messageOf(error)}`;
  return `cannot reach its API server: ${messageOf(error)}`;
}
