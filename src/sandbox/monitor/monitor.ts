import { setTimeout as sleep } from 'node:timers/promises';
import { isDeleting, pods, type KubeObject, type Secret } from '../../provider/kube/objects';
import type { SimulatedAgent } from '../hcp/model/agent';
import type { AgentRecord, AgentToken, ApiToken, Interruption, Pool } from '../hcp/model/records';
import type { Events } from '../hcp/model/world';
import type { Simulator } from '../hcp/simulator';
import type { Nodes } from '../nodes/nodes';
import { secretValues } from '../nodes/pod-inputs';
import { isTerminal } from '../nodes/pod-status';
import type { SimulatedPod } from '../nodes/simulated-pod';
import { type Violation, Violations } from './violations';

/** A namespace in which a test's agents run. */
export interface Target {
  nodes: Nodes;
  namespace: string;
  /** What the test calls this cluster. The default is the nodes' own name for it. */
  cluster?: string;
}

/** Narrows a bound to one pool or cluster. Only the product's own Pods and their agents ever count. */
export interface Scope {
  pool?: string;
  cluster?: string;
}

export type Disarm = () => void;

/** Watches the product's promises from outside, from its construction until `stop`. */
export class Monitor {
  readonly #simulator: Simulator;
  readonly #targets: Required<Target>[] = [];
  readonly #violations = new Violations();
  readonly #subscriptions: (() => void)[] = [];
  /** The armed bounds, checked at every change of an agent or a Pod. */
  readonly #bounds = new Set<() => void>();
  readonly #homes = new WeakMap<SimulatedAgent, { pod: SimulatedPod; cluster: string }>();
  readonly #jobCounts = new WeakMap<SimulatedPod, number>();
  readonly #extraSecrets = new Map<string, string>();
  readonly #confirmations = new Set<Promise<void>>();
  #expectedPools = 1;

  constructor(simulator: Simulator, targets: Target[] = []) {
    this.#simulator = simulator;
    this.#on('interruption', (interruption) => this.#onInterruption(interruption));
    this.#on('tokenRevoked', (token, by) => isOurs(by) && this.#onRevoked(token));
    this.#on('poolCreated', (pool) => this.#onPoolCreated(pool));
    this.#on('poolDeleted', (pool, by) => isOurs(by) && this.#onPoolDeleted(pool));
    this.#on('agentRecordDeleted', (record, by) => isOurs(by) && this.#onRecordDeleted(record));
    this.#on('jobStarted', (_job, agent) => agent && this.#onJobStarted(agent));
    this.#on('agentChanged', () => this.#checkBounds());
    for (const target of targets) this.watch(target);
  }

  watch({ nodes, namespace, cluster = nodes.cluster }: Target): void {
    this.#targets.push({ nodes, namespace, cluster });
    const onPod = (pod: SimulatedPod): void => {
      if (pod.object.metadata.namespace === namespace) this.#onPod(pod, cluster);
    };
    const onSecret = (secret: Secret): void => {
      if (secret.metadata.namespace !== namespace || !isManaged(secret)) return;
      this.#checkApiTokens(`Secret "${secret.metadata.name}" in cluster "${cluster}"`, secretValues(secret));
    };
    nodes.events.on('pod', onPod).on('secret', onSecret);
    this.#subscriptions.push(() => nodes.events.off('pod', onPod).off('secret', onSecret));
    nodes.pods(namespace).forEach(onPod);
    nodes.secrets(namespace).forEach(onSecret);
  }

  violations(): Violation[] {
    return this.#violations.unexcused();
  }

  assertClean(): void {
    const lines = this.violations().map(({ check, message }) => `\n- ${check}: ${message}`);
    if (lines.length > 0) throw new Error(`the product broke its promises:${lines.join('')}`);
  }

  /** Waits for the checks that are asking an API server. Await it before the last `assertClean`. */
  async settled(): Promise<void> {
    await Promise.all(this.#confirmations);
  }

  stop(): void {
    for (const unsubscribe of this.#subscriptions.splice(0)) unsubscribe();
  }

  /** The test asked for this token to go whatever runs on it, as `revoke` and the end of an overlap do. */
  excuseToken(tokenId: string): void {
    this.#violations.excuse({ tokenId });
  }

  /** The test marked this cluster `lost`. */
  excuseCluster(cluster: string): void {
    this.#violations.excuse({ cluster });
  }

  /** The test itself ends this Pod without grace. */
  excusePod(pod: string): void {
    this.#violations.excuse({ pod });
  }

  /** How many pools of the product's making may exist at once. The default is one. */
  expectPools(count: number): void {
    this.#expectedPools = count;
  }

  /** Another value for `scan` to look for, such as a proxy's password. */
  addSecret(label: string, value: string): void {
    this.#extraSecrets.set(value, label);
  }

  /** Looks for every known secret, plain or in base64, in a log, an event, a status or the like. */
  scan(label: string, text: string): void {
    const agentTokens = this.#simulator.allTokens().map(({ secret, id }) => [secret, `agent token ${id}`] as const);
    this.#search(label, text, [...this.#apiSecrets(), ...agentTokens, ...this.#extraSecrets]);
  }

  /** From now on, at least this many agents are live. A draining one counts only with `includeDraining`. */
  armFloor(minimum: number, scope: Scope & { includeDraining?: boolean } = {}): Disarm {
    return this.#arm(() => {
      const count = this.#liveAgents(scope).filter((agent) => scope.includeDraining || !agent.draining).length;
      if (count < minimum) this.#violations.add('floor', `live agents fell to ${count}, below ${minimum}`);
    });
  }

  /** From now on, at most this many live agents are not draining. */
  armAgentCeiling(maximum: number, scope: Scope = {}): Disarm {
    return this.#arm(() => {
      const count = this.#liveAgents(scope).filter((agent) => !agent.draining).length;
      if (count > maximum) this.#violations.add('ceiling', `live agents rose to ${count}, above ${maximum}`);
    });
  }

  /** From now on, at most this many Pods, pending ones included, have neither ended nor been deleted. */
  armPodCeiling(maximum: number, scope: Pick<Scope, 'cluster'> = {}): Disarm {
    return this.#arm(() => {
      const count = this.#pods(scope).filter((pod) => !pod.ended && !isDeleting(pod.object)).length;
      if (count > maximum) this.#violations.add('ceiling', `Pods rose to ${count}, above ${maximum}`);
    });
  }

  /** From now on, the product writes nothing to the simulator. */
  armQuiet(): Disarm {
    return this.#on('write', ({ method, path }, by) => {
      if (!by?.foreign) this.#violations.add('quiet', `${method} ${path} arrived in a quiet window`);
    });
  }

  async quietFor(durationMs: number): Promise<void> {
    const disarm = this.armQuiet();
    await sleep(durationMs);
    disarm();
  }

  /** The tokens that the product made and that still exist, without their secrets. */
  leftovers(): { id: string; description: string; pool: string }[] {
    const ours = this.#simulator.tokens().filter(({ foreign }) => !foreign);
    return ours.map(({ id, description, pool }) => ({ id, description, pool: pool.name }));
  }

  #on<Name extends keyof Events>(name: Name, listener: (...details: Events[Name]) => unknown): Disarm {
    const events: NodeJS.EventEmitter = this.#simulator.events;
    const unsubscribe = (): void => void events.off(name, listener);
    events.on(name, listener);
    this.#subscriptions.push(unsubscribe);
    return unsubscribe;
  }

  #arm(check: () => void): Disarm {
    this.#bounds.add(check);
    check();
    return () => void this.#bounds.delete(check);
  }

  #checkBounds(): void {
    for (const check of this.#bounds) check();
  }

  #pods({ cluster }: Scope): SimulatedPod[] {
    return this.#targets
      .filter((target) => cluster === undefined || target.cluster === cluster)
      .flatMap(({ nodes, namespace }) => nodes.pods(namespace))
      .filter((pod) => isManaged(pod.object));
  }

  #liveAgents(scope: Scope): SimulatedAgent[] {
    const live = new Set(this.#simulator.liveAgents(scope.pool));
    return this.#pods(scope).flatMap(({ agent }) => (agent && live.has(agent) ? [agent] : []));
  }

  #onPod(pod: SimulatedPod, cluster: string): void {
    for (const agent of pod.agents) this.#homes.set(agent, { pod, cluster });
    const inputs = [pod.object.spec, pod.containers.map(({ env }) => env), pod.volumes];
    this.#checkApiTokens(`Pod "${pod.name}" in cluster "${cluster}"`, inputs);
    this.#checkBounds();
  }

  #onInterruption({ injected, cause, job, run, agent }: Interruption): void {
    if (injected) return;
    const home = this.#homes.get(agent.process);
    const what = run ? `the ${job.kind} of ${run.id}` : 'a job';
    this.#violations.add('interrupted-run', `${what} on agent "${agent.name}" was interrupted: ${cause}`, {
      tokenId: agent.token.id,
      cluster: home?.cluster,
      pod: home?.pod.name,
    });
  }

  #onRevoked(token: AgentToken): void {
    if (token.foreign) this.#violations.add('foreign-removed', `someone else's token ${token.id} was revoked`);
    for (const { nodes, namespace, cluster } of this.#targets) {
      for (const pod of nodes.pods(namespace).filter((each) => !each.ended && each.agentToken === token.secret)) {
        const message = `token ${token.id} was revoked while Pod "${pod.name}" in cluster "${cluster}" held it`;
        const report = (): void =>
          this.#violations.add('early-revocation', message, { tokenId: token.id, cluster, pod: pod.name });
        if (pod.agent?.running) report();
        else this.#ifStillThere(nodes, pod, report);
      }
    }
  }

  /** A Pod that runs nothing can go before the nodes hear of it. With no answer, nobody could know that it had gone. */
  #ifStillThere({ client }: Nodes, { object }: SimulatedPod, report: () => void): void {
    const confirmation = client.get(pods, object.metadata).then((fresh) => {
      if (fresh?.metadata.uid === object.metadata.uid && !isTerminal(fresh?.status)) report();
    }, report);
    this.#confirmations.add(confirmation);
  }

  #onPoolCreated(pool: Pool): void {
    const ours = this.#simulator.pools().filter(({ foreign }) => !foreign);
    if (pool.foreign || ours.length <= this.#expectedPools) return;
    this.#violations.add(
      'second-pool',
      `pool "${pool.name}" makes ${ours.length}, but expectPools is ${this.#expectedPools}`,
    );
  }

  #onPoolDeleted(pool: Pool): void {
    if (pool.foreign) this.#violations.add('foreign-removed', `someone else's pool "${pool.name}" was deleted`);
  }

  #onRecordDeleted({ process, name }: AgentRecord): void {
    const home = this.#homes.get(process);
    if (home && isManaged(home.pod.object)) return;
    this.#violations.add('foreign-removed', `the record of someone else's agent "${name}" was deleted`);
  }

  #onJobStarted(agent: SimulatedAgent): void {
    const pod = this.#homes.get(agent)?.pod;
    if (!pod) return;
    const count = (this.#jobCounts.get(pod) ?? 0) + 1;
    this.#jobCounts.set(pod, count);
    const single = agent.single || pod.object.metadata.ownerReferences?.some(({ kind }) => kind === 'Job');
    if (single && count > 1) this.#violations.add('reused-pod', `Pod "${pod.name}" ran more than one job`);
  }

  #apiSecrets(): (readonly [string, string])[] {
    return this.#simulator.apiTokens().map(({ secret, name }) => [secret, `API token "${name}"`]);
  }

  #checkApiTokens(where: string, content: unknown): void {
    this.#search(where, JSON.stringify(content), this.#apiSecrets());
  }

  #search(where: string, text: string, secrets: (readonly [secret: string, label: string])[]): void {
    for (const [secret, label] of secrets) {
      const encoded = Buffer.from(secret).toString('base64');
      if (text.includes(secret) || text.includes(encoded)) this.#violations.add('leak', `${where} contains ${label}`);
    }
  }
}

/** Whether a request was the product's, and not the test's own doing. */
function isOurs(by: ApiToken | undefined): boolean {
  return by !== undefined && !by.foreign;
}

function isManaged({ metadata }: KubeObject): boolean {
  return metadata.labels?.['app.kubernetes.io/managed-by'] === 'provider-tfagents';
}
