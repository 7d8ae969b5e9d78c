import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { AGENT_CONTAINER, ROTATE } from '../../apis/names';
import type { KubeClient } from '../../src/provider/kube/client';
import * as kube from '../../src/provider/kube/objects';
import { MANAGED_BY, selectorOf } from '../../src/provider/marks';
import { externalNameOf, uidOf } from '../../src/provider/runtime/managed';
import { conditionOf } from '../../src/sandbox/clusters/manifests';
import { eventually } from '../../src/sandbox/clusters/wait';
import { CROSSPLANE_NAMESPACE } from '../../src/sandbox/crossplane/api';
import { type Handle, summaryOf } from '../../src/sandbox/handle';
import type { Scenario, ScenarioOptions } from '../../src/sandbox/scenario';

export const OPERATIONS = ['create', 'rotate', 'roll out', 'delete'] as const;
export type Operation = (typeof OPERATIONS)[number];
export const MODES = ['Deployment', 'Job'] as const;
export type Mode = (typeof MODES)[number];

export const SCENARIO: ScenarioOptions = {
  clusters: { a: { nodes: { startupMs: 0 } } },
  hcp: { switches: { pickupLag: { ms: 10 } } },
};

const NAME = 'prod';
const AGENTS = 2;
const CONNECTION_SECRET = 'vm-token';
/** How long the provider gets to do harm to a busy agent. */
const BUSY_MS = 1_500;
const PATIENCE = { timeoutMs: 150_000 };

/**
 * What a fleet is made of, taken through its life: a pool, two agents with their token, and a token for outside agents.
 * Every operation but the first starts while an agent is busy.
 */
export class Subject {
  /** Of its config and resources, by their short names. The provider names its records after them. */
  readonly uids = new Map<string, string>();
  readonly #resources = new Map<string, Handle>();
  #image = 'agent:1';
  #replacedTokens: string[] = [];

  constructor(
    readonly scenario: Scenario,
    private readonly mode: Mode,
    /** Whether the provider is away. The busy agent's job outlasts that. */
    private readonly unattended: () => boolean = () => false,
  ) {}

  /** Resolves once the operation has had its whole effect, with nothing left over. */
  async perform(operation: Operation): Promise<void> {
    if (operation === 'create') await this.#create();
    else await this.#whileBusy(operation);
    await eventually(() => (operation === 'delete' ? this.#assertGone() : this.#assertServing()), PATIENCE);
  }

  async #create(): Promise<void> {
    const { scenario, mode } = this;
    // One more is the surge, and another is an old agent that is on its way out.
    scenario.monitor.armPodCeiling(AGENTS + 2);
    this.uids.set('config', uidOf(await scenario.config.get()));
    const add = async (
      name: string,
      kind: Parameters<Scenario['managed']>[0],
      fields: object,
      spec = {},
    ): Promise<object> => {
      const handle = await scenario.managed(kind, name, { forProvider: { fleetId: NAME, ...fields }, ...spec });
      this.#resources.set(name, handle);
      this.uids.set(name, uidOf(await handle.get()));
      return { name: handle.name };
    };
    const autoscaling = { minReplicas: AGENTS, maxReplicas: AGENTS };
    const agentPoolIdRef = await add('pool', 'AgentPool', { name: NAME, autoscaling });
    const writeConnectionSecretToRef = { name: CONNECTION_SECRET, namespace: scenario.namespace };
    await add('vms', 'AgentToken', { agentPoolIdRef, description: 'vms' }, { writeConnectionSecretToRef });
    const agentTokenRef = await add('token', 'AgentToken', { agentPoolIdRef, cluster: 'a' });
    const agents = { cluster: 'a', mode, autoscaling: {}, podTemplate: this.#podTemplate() };
    await add('agents', 'AgentDeployment', { agentPoolIdRef, agentTokenRef, ...agents });
  }

  async #whileBusy(operation: Operation): Promise<void> {
    const { hcp, monitor } = this.scenario;
    const job = hcp.queueHiddenWork(NAME, Infinity);
    await eventually(() => job.startedAt !== undefined, PATIENCE);
    const disarm = operation === 'delete' ? undefined : monitor.armFloor(AGENTS);

    if (operation === 'rotate') {
      this.#replacedTokens = hcp.tokens().map(({ id }) => id);
      for (const name of ['token', 'vms']) await this.#resource(name).annotate({ [ROTATE]: 'now' });
    } else if (operation === 'roll out') {
      this.#image = 'agent:2';
      await this.#resource('agents').patch({ spec: { forProvider: { podTemplate: this.#podTemplate() } } });
    } else for (const resource of this.#resources.values()) await resource.delete();

    await sleep(BUSY_MS);
    if (this.unattended()) {
      await eventually(() => !this.unattended(), { timeoutMs: Infinity });
      await sleep(BUSY_MS);
    }
    // A single-execution agent leaves by itself after its job.
    if (this.mode === 'Job') disarm?.();
    hcp.finishJob(job);
    if (operation !== 'delete') await eventually(() => this.#assertAgents(), PATIENCE);
    disarm?.();
  }

  /** Costs no request. */
  #assertAgents(): void {
    const { hcp } = this.scenario;
    const images = this.scenario
      .cluster('a')
      .pods()
      .map(({ spec }) => spec?.containers[0]?.image);
    assert.deepEqual(images, Array(AGENTS).fill(this.#image), `the Pods run [${images.join()}]`);
    assert.equal(hcp.liveAgents().length, AGENTS, 'not every agent is live');
    assert.equal(hcp.pools().length, 1, 'there is not exactly one pool');
    assert.equal(hcp.tokens().length, 2, `there are ${hcp.tokens().length} tokens, not 2`);
    assert.ok(!hcp.tokens().some(({ id }) => this.#replacedTokens.includes(id)), 'a replaced token is still valid');
  }

  async #assertServing(): Promise<void> {
    this.#assertAgents();
    const { hcp } = this.scenario;
    const ids = new Map<string, string | undefined>();
    for (const [name, resource] of this.#resources) {
      const object = await resource.get();
      assert.ok(
        ['Synced', 'Ready'].every((type) => conditionOf(object, type)?.status === 'True'),
        summaryOf(object),
      );
      ids.set(name, externalNameOf(object));
    }
    assert.equal(ids.get('pool'), hcp.pool(NAME)?.id, 'the AgentPool does not name its pool');
    assert.ok(
      hcp.liveAgents().every(({ record }) => record?.token.id === ids.get('token')),
      'an agent has the wrong token',
    );
    const published = kube.secretText(await this.scenario.secret(CONNECTION_SECRET).get(), 'token');
    assert.ok(
      hcp.tokens().some(({ id, secret }) => id === ids.get('vms') && secret === published),
      'the connection Secret is stale',
    );
    assert.equal(
      (await this.#inCluster([kube.secrets])).length,
      2,
      'there are Secrets besides the anchor and the token',
    );
    assert.ok((await this.#inCluster([kube.deployments])).length <= 1, 'an old Deployment remains');
  }

  async #assertGone(): Promise<void> {
    const { hcp, plane } = this.scenario;
    assert.equal(hcp.tokens().length, 0, 'a token remains');
    assert.equal(hcp.pools().length, 0, 'the pool remains');
    for (const resource of [...this.#resources.values(), this.scenario.secret(CONNECTION_SECRET)]) {
      const object = await resource.find();
      assert.ok(!object, object && summaryOf(object));
    }
    const records = await managedNames(plane.client, CROSSPLANE_NAMESPACE, [kube.secrets, kube.configMaps]);
    const left = [
      ...records.filter((name) => [...this.uids.values()].some((uid) => name.endsWith(uid))),
      ...(await this.#inCluster([kube.deployments, kube.jobs, kube.pods, kube.secrets, kube.disruptionBudgets])),
    ];
    assert.equal(left.length, 0, `these remain: ${left.join(', ')}`);
  }

  #inCluster(types: kube.ResourceType[]): Promise<string[]> {
    const { client, namespace } = this.scenario.cluster('a');
    return managedNames(client, namespace, types);
  }

  #podTemplate(): object {
    return { spec: { containers: [{ name: AGENT_CONTAINER, image: this.#image }] } };
  }

  #resource(name: string): Handle {
    return this.#resources.get(name) ?? assert.fail(`"${name}" has not been created`);
  }
}

async function managedNames(client: KubeClient, namespace: string, types: kube.ResourceType[]): Promise<string[]> {
  const lists = types.map((type) => client.list(type, { namespace, labelSelector: selectorOf(MANAGED_BY) }));
  return (await Promise.all(lists)).flatMap(({ items }) => items.map(({ metadata }) => metadata.name));
}
