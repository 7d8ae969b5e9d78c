import { prefixOf } from '../../../../src/provider/deployment/names';
import { podState, podTrouble } from '../../../../src/provider/deployment/pods';

const STARTUP_MS = 2_000;
const VERDICT_MS = 11_000;
const UNREACHABLE = { reason: 'Unreachable', message: 'cannot reach its API server' };

/** One fleet's Deployment in one cluster. Its Pods are judged by the product's own rules. */
export class Cluster {
  replicas = 0;
  capacity = Infinity;
  pods = [];
  /** When each Pod was made, and when each was told to stop. */
  started = [];
  stopped = [];
  #egressBlocked = false;
  #dark = false;
  #apiDownAt = undefined;
  #failedAt = 0;

  constructor(hcp, pool, name) {
    this.hcp = hcp;
    this.name = name;
    this.prefix = prefixOf(`default/${pool}`, name);
    this.token = hcp.addToken(pool).secret;
  }

  get live() {
    return this.pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  get agents() {
    return this.pods.flatMap(({ agent }) => (agent?.live ? [agent] : []));
  }

  /** All that its API server's watches show. */
  get watched() {
    const pods = this.pods.map(({ metadata, status }) => [metadata, status]);
    return JSON.stringify([pods, Date.now() - this.#apiDownAt >= VERDICT_MS]);
  }

  blockEgress(blocked = true) {
    this.#egressBlocked = blocked;
    for (const { agent } of this.pods) agent?.setConnected(!blocked);
  }

  loseApiServer() {
    this.#apiDownAt ??= Date.now();
  }

  lose() {
    this.loseApiServer();
    this.#dark = true;
    for (const { agent } of this.pods) agent?.kill();
  }

  restore() {
    [this.#dark, this.#apiDownAt, this.capacity] = [false, undefined, Infinity];
    this.blockEgress(false);
  }

  resize(replicas) {
    if (this.#apiDownAt === undefined) this.replicas = replicas;
  }

  step() {
    const now = Date.now();
    if (now - this.#apiDownAt >= VERDICT_MS) this.#failedAt = this.#apiDownAt + VERDICT_MS;
    if (this.#dark) return;
    const cost = ({ agent }) => (agent ? 1 + Number(agent.live) + 2 * Number(Boolean(agent.job)) : 0);
    for (const pod of this.live.sort((a, b) => cost(b) - cost(a)).slice(this.replicas)) {
      pod.metadata.deletionTimestamp = new Date(now).toISOString();
      pod.agent?.terminate();
      this.stopped.push(now);
    }
    this.pods = this.pods.filter(({ agent, metadata }) => (agent ? agent.running : !metadata.deletionTimestamp));
    for (let count = this.live.length; count < this.replicas; count++) {
      const name = `${this.prefix}-00000000-${this.started.push(now)}`;
      this.pods.push({ metadata: { name, creationTimestamp: new Date(now).toISOString() }, at: now });
    }
    for (const [index, pod] of this.pods.entries()) {
      if (pod.agent || now - pod.at < STARTUP_MS) continue;
      if (index >= this.capacity) pod.status = { conditions: [{ message: 'no node has room' }] };
      else {
        pod.agent = this.hcp.startAgent({ token: this.token, name: pod.metadata.name, cutOff: this.#egressBlocked });
        const state = { running: { startedAt: new Date(now).toISOString() } };
        pod.status = { containerStatuses: [{ name: 'tfc-agent', state }] };
      }
    }
  }

  /** What the control plane that runs it sees. */
  view(reading) {
    const known = { cluster: this.name, prefix: this.prefix, role: 'local', rollingOut: false };
    const distrustUntil = this.#failedAt;
    if (Date.now() - this.#apiDownAt >= VERDICT_MS) {
      return { ...known, distrustUntil, ready: false, pods: 0, blocked: UNREACHABLE };
    }
    const pods = new Map(this.pods.map((pod) => [pod.metadata.name, pod]));
    const heard = (reading.byPrefix.get(this.prefix) ?? []).filter(
      ({ lastPingAt }) => reading.at - lastPingAt < reading.silenceLimitMs,
    );
    const names = new Set(heard.map(({ name }) => name));
    const trouble = this.live
      .filter(({ metadata }) => !names.has(metadata.name))
      .map((pod) => podTrouble(pod, Date.now(), reading.at))
      .find(Boolean);
    const stateOf = (name) => podState(pods.get(name));
    return { ...known, distrustUntil, ready: true, pods: this.live.length, podState: stateOf, trouble };
  }
}
