import type { Condition } from '../../../apis/fields';
import type { Scope } from '../../../apis/names';
import { type ProviderConfigSpec, providerConfigSpec, type SecretKeyRef } from '../../../apis/provider-config';
import type { KubeClient } from '../kube/client';
import { Informer } from '../kube/informer';
import { keyOf, type KubeObject } from '../kube/objects';
import { type Managed, scopeOf } from '../runtime/managed';
import { parseSpec } from '../runtime/parse';
import { type Listener, ourType } from '../runtime/store';

export interface Config extends KubeObject {
  spec: ProviderConfigSpec;
  status?: { users?: number; conditions?: Condition[] };
  invalid?: string;
}

/** Like `ProviderConfig "team-a/default"`. It tells all three kinds apart, and reads well in a message. */
export function configKey({ kind, metadata }: KubeObject): string {
  return `${kind} "${keyOf(metadata)}"`;
}

export function configKeyFor(resource: Managed): string {
  const { name, kind = 'ProviderConfig' } = resource.spec.providerConfigRef;
  const local = scopeOf(resource) === 'namespaced' && kind === 'ProviderConfig';
  return configKey({ kind, metadata: { name, namespace: local ? resource.metadata.namespace : undefined } });
}

export function secretRefsOf({ spec }: Config): SecretKeyRef[] {
  const kubeconfigs = (spec.clusters ?? []).map(({ credentials }) => credentials?.secretRef);
  return [spec.credentials.secretRef, spec.caBundleSecretRef, ...kubeconfigs].filter((ref) => ref !== undefined);
}

/** The configs of all three kinds. */
export class Configs {
  readonly informers: Informer<Config>[];
  readonly #byKey = new Map<string, Config>();

  constructor(client: KubeClient, onChange: Listener<Config>) {
    const watch = (scope: Scope, kind: string): Informer<Config> =>
      new Informer<Config>(client, ourType(scope, kind), {
        trim: (config) => ({ ...config, ...parseSpec(providerConfigSpec, config.spec) }),
        onChange: (current, previous) => {
          if (current) this.#byKey.set(configKey(current), current);
          else if (previous) this.#byKey.delete(configKey(previous));
          onChange(current, previous);
        },
      });
    this.informers = [
      watch('cluster', 'ProviderConfig'),
      watch('namespaced', 'ProviderConfig'),
      watch('namespaced', 'ClusterProviderConfig'),
    ];
  }

  get(key: string): Config | undefined {
    return this.#byKey.get(key);
  }

  informerOf({ apiVersion, kind }: Config): Informer<Config> | undefined {
    return this.informers.find(({ type }) => type.apiVersion === apiVersion && type.kind === kind);
  }
}
