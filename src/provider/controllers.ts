import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Registry } from 'prom-client';
import { agentDeploymentApi } from '../../apis/agent-deployment';
import { agentPoolApi } from '../../apis/agent-pool';
import { agentTokenApi } from '../../apis/agent-token';
import type { PoolReference } from '../../apis/managed';
import { messageOf } from '../observability/errors';
import type { Logger } from '../observability/log';
import { type Config, configKey, configKeyFor, Configs } from './config/configs';
import { Connections } from './config/connections';
import { ConfigController } from './config/controller';
import { Credentials, reachesHcpWith } from './config/credentials';
import { Usages } from './config/usages';
import { DeploymentKind } from './deployment/kind';
import { Sites } from './deployment/sites';
import { isDeleting } from './kube/objects';
import { registerGauges, requestCounter } from './metrics';
import { PoolKind } from './pool/kind';
import { PoolRecords } from './pool/records';
import { Relations, type Stores } from './relations';
import { findCondition } from './runtime/conditions';
import { ConnectionSecrets } from './runtime/connection-secrets';
import { Controller, type Runtime } from './runtime/controller';
import { Recorder } from './runtime/events';
import type { Home } from './runtime/home';
import { externalNameOf, type Managed } from './runtime/managed';
import { ManagedMetrics } from './runtime/metrics';
import { Depth, Pacer } from './runtime/queue';
import { isKnown, Store } from './runtime/store';
import { Accounts } from './scaling/accounts';
import type { DeploymentResource } from './scaling/group';
import { Scaler } from './scaling/scaler';
import { TokenKind } from './token/kind';
import { Ledgers } from './token/ledgers';

/** Each poll of a pool or token is a request, and polls together may take two a second from the scaler's budget. */
const POLL_SPACING_MS = 500;
const TOKEN_RECHECK_MS = 10_000;
/** Resources come and go in batches, and a config's count need not follow each. */
const USERS_SETTLE_MS = 250;

export interface Options {
  home: Home;
  homeKubeConfig: KubeConfig;
  log: Logger;
  registry: Registry;
  pollMs: number;
  maxReconcileRate: number;
  beforeWrite: () => void;
}

/** Puts the provider's parts together, and says which must look again when another changes. */
export class Controllers {
  readonly #stores: Stores;
  readonly #relations: Relations;
  readonly #sites: Sites;
  readonly #scaler: Scaler;
  readonly #recorder: Recorder;
  readonly #config: ConfigController;
  readonly #controllers;
  readonly #informers: (Parameters<typeof isKnown>[0] & { type: { plural: string } })[];
  readonly #tokenCheckedAt = new WeakMap<object, number>();

  constructor(private readonly options: Options) {
    const { home, log, registry, beforeWrite } = options;
    const { client } = home;
    const stores = (this.#stores = {
      pools: new Store(client, agentPoolApi),
      tokens: new Store(client, agentTokenApi),
      deployments: new Store(client, agentDeploymentApi),
    });
    const relations = (this.#relations = new Relations(stores));
    const configs = new Configs(client, (current, previous) => {
      const version = (config?: Config): string => `${config?.metadata.uid}/${config?.metadata.generation}`;
      const config = current ?? previous;
      if (previous && !current) credentials.unwatch(previous);
      if (config && version(current) !== version(previous)) this.#configChanged(configKey(config));
    });
    const credentials = new Credentials(home, (key, secret) =>
      this.#configChanged(key, !reachesHcpWith(configs.get(key), secret)),
    );
    const ledgers = new Ledgers(home, (uid) => this.#ledgerChanged(uid, ledgers));
    const secrets = new ConnectionSecrets(client, (uid) => {
      for (const controller of Object.values(this.#controllers))
        controller.wake(controller.store.byUid(uid), Depth.Light);
    });
    const requests = requestCounter(registry);
    const accounts = new Accounts({
      beforeWrite,
      onResponse: (organization, budget, code) => requests.inc({ organization, budget, code }),
    });
    const sites = (this.#sites = new Sites({
      clusterChanged: (uid) => this.#shareChanged(stores.deployments.byUid(uid)),
      readingCame: (uid, changed) => this.#readingCame(stores.deployments.byUid(uid), changed),
    }));
    const scaler = (this.#scaler = new Scaler({
      ...stores,
      viewOf: (deployment) => sites.viewOf(deployment),
      assigned: (deployment) => this.#controllers.deployment.wake(deployment, Depth.Light),
      failed: (error) => log.error('Cannot plan a pool', { error: messageOf(error) }),
      reportChanged: (pool) => this.#controllers.pool.wake(pool, Depth.Status),
    }));
    const recorder = (this.#recorder = new Recorder(client, log));
    const usages = new Usages(client);
    const runtime: Runtime = {
      client,
      connections: new Connections({ ...options, configs, credentials, accounts }),
      usages,
      secrets,
      recorder,
      metrics: new ManagedMetrics(registry, () => relations.all()),
      log,
      pollMs: () => Math.max(options.pollMs, (stores.pools.size + stores.tokens.size) * POLL_SPACING_MS),
    };

    const services = { ...stores, home, log, ledgers, sites, scaler, secrets };
    const pacer = new Pacer(options.maxReconcileRate);
    const poolKind = new PoolKind({
      ...services,
      records: new PoolRecords(home),
      dependentsOf: (pool) => relations.dependentsOf(pool),
    });
    const tokenKind = new TokenKind({ ...services, usersOf: (token) => relations.usersOfToken(token) });
    const deploymentKind = new DeploymentKind({
      ...services,
      tellToken: (deployment, suspect) => this.#tellToken(deployment, suspect),
    });
    this.#config = new ConfigController({
      client,
      configs,
      credentials,
      recorder,
      log,
      usersOf: (key) => relations.usersOfConfig(key),
    });
    this.#controllers = {
      pool: new Controller(stores.pools, poolKind, runtime, pacer),
      token: new Controller(stores.tokens, tokenKind, runtime, pacer),
      // A deployment's pass reads only caches, and scaling must not queue behind polls.
      deployment: new Controller(stores.deployments, deploymentKind, runtime),
    };
    this.#followReferences();

    const queues = Object.fromEntries(
      Object.values(this.#controllers).map(({ store, queue }) => [store.api.kind, queue]),
    );
    registerGauges(registry, { ...services, accounts, queues });
    const scoped = [stores.pools, stores.tokens, stores.deployments, usages].flatMap(({ informers }) => [
      informers.cluster,
      informers.namespaced,
    ]);
    this.#informers = [...scoped, ...configs.informers, credentials.copies, ledgers.informer, secrets.informer];
  }

  /** Nothing is decided from half a cache: a resource that is not yet listed would look deleted. */
  async start(): Promise<void> {
    for (let waitedMs = 0; !this.#informers.every(isKnown); waitedMs += 20) {
      const failing = this.#informers.find((informer) => informer.error && !isKnown(informer));
      if (failing && waitedMs % 10_000 === 2_000) {
        this.options.log.warn('Cannot watch', { resource: failing.type.plural, error: messageOf(failing.error) });
      }
      await sleep(20);
    }
    for (const { queue } of [this.#config, ...Object.values(this.#controllers)]) queue.open();
  }

  async stop(): Promise<void> {
    await Promise.all([this.#config, ...Object.values(this.#controllers)].map(({ queue }) => queue.close()));
    await this.#recorder.flush();
  }

  #wake(resource: Managed, depth?: Depth): void {
    Object.values(this.#controllers)
      .find(({ store }) => store.api.kind === resource.kind)
      ?.wake(resource, depth);
  }

  #followReferences(): void {
    const { pools, tokens, deployments } = this.#stores;
    const countUsers = (current?: Managed, previous?: Managed): void => {
      const [now, before] = [current, previous].map((resource) => resource && configKeyFor(resource));
      for (const key of now === before ? [] : [now, before]) if (key) this.#config.queue.addAfter(key, USERS_SETTLE_MS);
    };
    const releasePools = (current?: Managed, previous?: Managed<PoolReference & { fleetId?: string }>): void => {
      const left = current
        ? []
        : pools.all().filter((pool) => externalNameOf(pool) === previous?.spec.forProvider.agentPoolId);
      for (const pool of left.filter(isDeleting)) this.#wake(pool, Depth.Light);
    };
    pools.listen((current, previous) => {
      countUsers(current, previous);
      const pool = current ?? previous;
      const state = (resource?: Managed): string =>
        resource ? `${externalNameOf(resource)}/${isDeleting(resource)}` : '';
      if (pool && state(current) !== state(previous))
        for (const user of this.#relations.referrersOf(pool)) this.#wake(user, Depth.Light);
    });
    tokens.listen((current, previous) => {
      countUsers(current, previous);
      releasePools(current, previous);
      const error = (token?: Managed): unknown =>
        token && (findCondition(token.status?.conditions, 'Synced')?.message ?? '');
      const token = current ?? previous;
      if (token && error(current) !== error(previous))
        for (const user of this.#relations.usersOfToken(token)) this.#wake(user, Depth.Light);
    });
    deployments.listen((current, previous) => {
      countUsers(current, previous);
      releasePools(current, previous);
      if (previous && !current) this.#tellToken(previous, false);
    });
  }

  /** Kubeconfigs may be replaced every minute, which is no reason to ask HCP Terraform about every pool and token. */
  #configChanged(key: string, onlyClusters = false): void {
    this.#config.queue.add(key);
    for (const user of this.#relations.usersOfConfig(key)) {
      if (!onlyClusters || user.kind === agentDeploymentApi.kind) this.#wake(user);
      else if (user.kind === agentTokenApi.kind) this.#wake(user, Depth.Light);
    }
  }

  #ledgerChanged(uid: string, ledgers: Ledgers): void {
    const token = this.#stores.tokens.byUid(uid);
    if (token && !ledgers.of(uid)) this.#wake(token, Depth.Light);
    for (const user of token ? this.#relations.usersOfToken(token) : []) this.#wake(user, Depth.Light);
  }

  #shareChanged(deployment: DeploymentResource | undefined): void {
    if (!deployment) return;
    this.#scaler.groupOf(deployment)?.invalidate();
    this.#wake(deployment, Depth.Light);
  }

  #readingCame(deployment: DeploymentResource | undefined, changed: boolean): void {
    if (deployment && (changed || this.#sites.get(deployment)?.atRest === false)) this.#wake(deployment, Depth.Light);
  }

  #tellToken(deployment: DeploymentResource, suspect: boolean): void {
    const token = this.#relations.tokenOf(deployment);
    const site = this.#sites.get(deployment);
    if (!token) return;
    if (!suspect || !site) return this.#wake(token, Depth.Light);
    if (Date.now() - (this.#tokenCheckedAt.get(site) ?? 0) < TOKEN_RECHECK_MS) return;
    this.#tokenCheckedAt.set(site, Date.now());
    this.#wake(token);
  }
}
