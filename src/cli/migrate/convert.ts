import type * as z from 'zod';
import { type FleetSpec, fleetSpec } from '../../../apis/agent-fleet';
import { agentPoolApi } from '../../../apis/agent-pool';
import { agentTokenApi } from '../../../apis/agent-token';
import { FLEET_GROUPS, GROUPS, type Scope, VERSION } from '../../../apis/names';
import { providerConfigSpec } from '../../../apis/provider-config';
import { explain } from '../../../apis/rules';
import { firstFew } from '../../observability/errors';
import type { ObjectRef } from '../../provider/kube/objects';
import { clusterEntry } from '../cluster-access/manifests';
import { Names } from './names';
import { labelOf, type Note, type OldObject, type OldPool, type OldTokens, tokenSecretOf } from './operator';
import { convertPods, unlessEmpty } from './pod-template';
import { convertSizing } from './sizing';

/** Crossplane's limit for a claim or a composite. */
const MAX_FLEET_NAME = 63;
/** Written by tools, and of no use on another object. */
const BOOKKEEPING = /^(kubectl\.kubernetes\.io|app\.terraform\.io)\//;

export interface Settings {
  scope: Scope;
  address: string;
  /** The name for the cluster in which the operator runs. */
  cluster: string;
}

export interface NewObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectRef;
  spec: object;
}

/** What became of one of the operator's objects. */
export interface Converted {
  old: OldObject;
  objects: NewObject[];
  /** For each token that is used outside the fleet: its key in the old Secret, and the Secret that replaces it. */
  tokens: { key: string; secret: string }[];
  /** Its fleet has a minimum only so that an agent starts while the old ones still cover the demand. */
  temporaryFloor: boolean;
}

export interface Conversion {
  configs: NewObject[];
  converted: Converted[];
}

export function convert(olds: OldObject[], settings: Settings, notes: string[]): Conversion {
  const converter = new Converter(settings, olds);
  const converted = olds.map((old) => {
    const note: Note = (message) => notes.push(`${labelOf(old)}: ${message}`);
    const { labels, annotations } = old.metadata;
    const marks = Object.keys({ ...labels, ...annotations }).filter((key) => !BOOKKEEPING.test(key));
    if (marks.length > 0) note(`its own labels and annotations are left out: ${firstFew(marks)}`);
    try {
      return old.kind === 'AgentPool' ? converter.pool(old, note) : converter.tokens(old, note);
    } catch (cause) {
      throw new Error(`cannot convert ${labelOf(old)}`, { cause });
    }
  });
  return { configs: [...converter.configs.values()], converted };
}

class Converter {
  readonly configs = new Map<string, NewObject>();
  readonly #names = new Map<string, Names>();

  constructor(
    private readonly settings: Settings,
    private readonly olds: OldObject[],
  ) {}

  pool(old: OldPool, note: Note): Converted {
    const { scope, address, cluster } = this.settings;
    const { name, namespace } = old.metadata;
    const { agentDeployment, agentTokens, deletionPolicy } = old.spec;
    if (name.length > MAX_FLEET_NAME) throw new Error(`a fleet's name may have ${MAX_FLEET_NAME} characters at most`);
    if (deletionPolicy === 'destroy')
      note('deletionPolicy: destroy is left out: a fleet never deletes an adopted pool');

    const sizing = convertSizing(old.spec, note);
    const temporaryFloor = sizing.autoscaling?.minReplicas === 0 && sizing.autoscaling.maxReplicas !== 0;
    const { mode, podTemplate } = convertPods(agentDeployment ?? {}, address, note);
    if (JSON.stringify(podTemplate ?? {}).includes(`"${tokenSecretOf(old)}"`)) {
      note(`its Pod spec still names Secret "${tokenSecretOf(old)}", which goes with the old AgentPool: edit that out`);
    }
    // The first token is the one that the operator's own agents use.
    const tokens = agentTokens.slice(agentDeployment ? 1 : 0).map((token) => this.#newToken(old, token.name));
    const tokenNames = new Names();
    const spec: FleetSpec = {
      providerConfigRef: this.#configRef(old),
      pool: { name: old.spec.name, management: 'Adopt' },
      mode,
      ...sizing,
      clusters: [{ name: cluster, minReplicas: temporaryFloor ? 1 : undefined }],
      tokens: unlessEmpty(
        tokens.map(({ key, secret }) => ({ name: tokenNames.take(key), writeConnectionSecretToRef: { name: secret } })),
      ),
      podTemplate,
    };
    const fleet = checked(FLEET_GROUPS[scope], 'AgentFleet', { name, namespace }, fleetSpec, spec);
    return { old, objects: [fleet], tokens, temporaryFloor };
  }

  tokens(old: OldTokens, note: Note): Converted {
    const { scope } = this.settings;
    const { name, namespace } = old.metadata;
    const { agentPool, agentTokens, deletionPolicy, managementPolicy } = old.spec;
    if (managementPolicy === 'owner')
      note("managementPolicy: owner is left out: we never revoke other people's tokens");

    const providerConfigRef = this.#configRef(old);
    const managed = (api: typeof agentPoolApi | typeof agentTokenApi, suffix: string[], spec: object): NewObject => {
      const metadata =
        scope === 'cluster'
          ? { name: this.#name(api.kind, namespace, name, ...suffix) }
          : { name: this.#name(`${api.kind}/${namespace}`, name, ...suffix), namespace };
      return checked(GROUPS[scope], api.kind, metadata, api.spec[scope], { providerConfigRef, ...spec });
    };
    // Only an AgentPool can look a name up. This one observes, so it never makes, changes or deletes the pool.
    const lookUp = { managementPolicies: ['Observe'], forProvider: { name: agentPool.name, adoptExisting: true } };
    const pool = agentPool.id ? undefined : managed(agentPoolApi, [], lookUp);
    const reference = pool ? { agentPoolIdRef: { name: pool.metadata.name } } : { agentPoolId: agentPool.id };
    const retained =
      scope === 'cluster' ? { deletionPolicy: 'Orphan' } : { managementPolicies: ['Observe', 'Create', 'Update'] };

    const tokens = agentTokens.map((token) => this.#newToken(old, token.name));
    const objects = tokens.map(({ key, secret }) =>
      managed(agentTokenApi, [key], {
        ...(deletionPolicy === 'retain' && retained),
        forProvider: { ...reference, description: key },
        writeConnectionSecretToRef: { name: secret, ...(scope === 'cluster' && { namespace }) },
      }),
    );
    return { old, objects: pool ? [pool, ...objects] : objects, tokens, temporaryFloor: false };
  }

  #newToken({ metadata }: OldObject, key: string): Converted['tokens'][number] {
    return { key, secret: this.#name(`Secret/${metadata.namespace}`, metadata.name, key, 'agent-token') };
  }

  /** As under the operator, a namespace's API token serves that namespace alone, and the agents run in it. */
  #configRef(old: OldObject): { kind?: 'ClusterProviderConfig'; name: string } {
    const { scope, address, cluster } = this.settings;
    const kind = scope === 'cluster' ? undefined : 'ClusterProviderConfig';
    const { namespace } = old.metadata;
    const { organization, token } = old.spec;
    const key = configKey(old);
    const hasFleet = this.olds.some((other) => other.kind === 'AgentPool' && configKey(other) === key);
    const config =
      this.configs.get(key) ??
      checked(
        GROUPS[scope],
        kind ?? 'ProviderConfig',
        { name: this.#name('config', organization, namespace) },
        providerConfigSpec,
        {
          address,
          organization,
          credentials: { source: 'Secret', secretRef: { namespace, ...token.secretKeyRef } },
          allowedNamespaces: [namespace],
          clusters: hasFleet
            ? [clusterEntry({ name: cluster, namespace, secretNamespace: 'crossplane-system' })]
            : undefined,
        },
      );
    this.configs.set(key, config);
    return { ...(kind && { kind }), name: config.metadata.name };
  }

  /** A name that is unique `within` one kind, in one namespace. */
  #name(within: string, ...parts: string[]): string {
    const names = this.#names.get(within) ?? new Names();
    this.#names.set(within, names);
    return names.take(...parts);
  }
}

function configKey({ metadata, spec }: OldObject): string {
  return JSON.stringify([metadata.namespace, spec.organization, spec.token.secretKeyRef]);
}

/** Refuses now what the API server would refuse in the middle of the hand-over. */
function checked(group: string, kind: string, metadata: ObjectRef, schema: z.ZodType, spec: object): NewObject {
  const { error } = schema.safeParse(spec);
  if (error) throw new Error(`its ${kind} would be invalid: ${explain(error, 'spec')}`);
  return { apiVersion: `${group}/${VERSION}`, kind, metadata, spec };
}
