import { randomBytes } from 'node:crypto';
import { eventually } from '../../src/sandbox/clusters/wait';
import type { LoggedRequest } from '../../src/sandbox/hcp/api/faults';
import type { Program } from '../../src/sandbox/program';
import type { Sandbox, SandboxOptions } from '../../src/sandbox/sandbox';
import { Scenario } from '../../src/sandbox/scenario';
import { Gate } from './gate';
import { type Interceptor, KubeProxy, type KubeWrite } from './proxy';
import { type Mode, SCENARIO, Subject } from './subject';

/** One cluster is both control plane and target. Crossplane would only apply the resources, which a Subject does itself. */
export const SANDBOX: SandboxOptions = { crossplane: false, provider: false };

const KUBE_PATH = /^\/(?:api\/v1|apis\/[^/]+\/[^/]+)(?:\/namespaces\/[^/]+)?\/([^/?]+)(?:\/([^/?]+))?(\/[^/?]+)?/;
const UID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/;

export interface Trial {
  subject: Subject;
  gate: Gate;
}

/** The provider, with every write that it makes to Kubernetes or HCP Terraform passing its scenario's gate. */
export class Rig {
  /** Writes that belong to no scenario, and so are never a crash point. */
  readonly unattributed: string[] = [];
  readonly #trials = new Set<Trial>();
  readonly #settingUp = new Set<string>();
  #proxy!: KubeProxy;
  #away = false;

  private constructor(private readonly sandbox: Sandbox) {}

  static async start(sandbox: Sandbox): Promise<Rig> {
    const rig = new Rig(sandbox);
    const plane = sandbox.controlPlane();
    rig.#proxy = await KubeProxy.start(plane.cluster, rig.#intercept);
    const kubeconfig = rig.#proxy.reroute(plane.providerKubeconfig());
    await plane.provider.start({ kubeconfig, flags: ['--max-reconcile-rate=100'] });
    // The control plane's ID is written once, before there is any fleet.
    rig.unattributed.length = 0;
    return rig;
  }

  get #provider(): Program {
    return this.sandbox.controlPlane().provider;
  }

  async add(mode: Mode): Promise<Trial> {
    const name = `s${randomBytes(4).toString('hex')}`;
    // The provider's first writes to a config are no part of any operation.
    this.#settingUp.add(name);
    const scenario = await Scenario.start(this.sandbox, { ...SCENARIO, name });
    await eventually(async () => (await scenario.config.get()).status !== undefined);
    await scenario.setKubeconfig('a', this.#proxy.reroute(scenario.cluster('a').kubeconfig));
    const gate = new Gate();
    const admitted = new WeakMap<LoggedRequest, string>();
    scenario.hcp.beforeWrite = (request) => {
      const write = gate.admit(
        `${request.method} HCP ${request.path.match(/agent-pools|authentication-tokens|agents/g)?.at(-1) ?? request.path}`,
      );
      admitted.set(request, write);
      return gate.pass(write, 'before');
    };
    scenario.hcp.afterWrite = (request) => gate.pass(admitted.get(request) ?? '', 'after');
    const trial = { gate, subject: new Subject(scenario, mode, () => gate.frozen || this.#away) };
    this.#trials.add(trial);
    this.#settingUp.delete(name);
    return trial;
  }

  /** Throws if the scenario has seen a promise broken. */
  async finish(trial: Trial): Promise<void> {
    const { scenario } = trial.subject;
    trial.gate.thaw();
    try {
      await scenario.verify();
    } finally {
      await scenario.stop();
    }
  }

  /** Kills the provider with SIGKILL, and starts it again. */
  async crash(meanwhile?: () => void): Promise<void> {
    this.#away = true;
    await this.#provider.kill();
    for (const { gate } of this.#trials) gate.thaw();
    meanwhile?.();
    await this.#provider.start();
    this.#away = false;
  }

  async stop(): Promise<void> {
    await this.#provider.kill();
    this.#proxy.stop();
  }

  readonly #intercept: Interceptor = (request) => {
    const text = request.path + request.body;
    if ([...this.#settingUp].some((name) => text.includes(name))) return undefined;
    const trial = [...this.#trials].find(({ subject: { scenario, uids } }) =>
      [scenario.namespace, ...uids.values()].some((mark) => text.includes(mark)),
    );
    if (!trial) return void this.unattributed.push(`${request.method} ${request.path}`);
    const write = trial.gate.admit(labelOf(request, trial.subject));
    return (side) => trial.gate.pass(write, side);
  };
}

/** What is the same about a write in every scenario: no UID, hash or random suffix. */
function labelOf({ method, path, body }: KubeWrite, { scenario, uids }: Subject): string {
  const [, plural = path, named, subresource = ''] = KUBE_PATH.exec(path) ?? [];
  const sent = JSON.parse(body || '{}') as {
    metadata?: { name?: string };
    resourceRef?: { name: string };
    reason?: string;
  };
  const name = (sent.resourceRef?.name ?? named ?? sent.metadata?.name ?? '')
    .replace(scenario.namespace, '')
    .replace(UID, (uid) => [...uids].find(([, known]) => known === uid)?.[0] ?? '')
    .replace(/^-|[-.][0-9a-f]{8}.*/g, '');
  return [method, plural + subresource, name, sent.reason].filter(Boolean).join(' ');
}
