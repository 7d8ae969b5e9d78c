import type * as k8s from '@kubernetes/client-node';
import {
  type ConfigMap,
  type ObjectRef,
  type Pod,
  type Secret,
  secretText,
  type Wire,
} from '../../provider/kube/objects';

export type ContainerSpec = Wire<k8s.V1Container>;
export type Values = Record<string, string>;

export interface Sources {
  secrets: { get(ref: ObjectRef): Secret | undefined };
  configMaps: { get(ref: ObjectRef): ConfigMap | undefined };
}

/** A Secret, ConfigMap or key that a Pod needs is not there. The message is the kubelet's. */
export class MissingInput extends Error {}

interface Reference {
  name?: string;
  optional?: boolean;
  items?: { key: string; path: string }[];
}
type Kind = 'Secret' | 'ConfigMap';

/** Reads what a Pod refers to from its namespace's Secrets and ConfigMaps. */
export class PodInputs {
  constructor(
    private readonly pod: Pod,
    private readonly sources: Sources,
  ) {}

  environment(container: ContainerSpec): Values {
    const env: Values = {};
    for (const { prefix = '', secretRef, configMapRef } of container.envFrom ?? []) {
      const data = secretRef ? this.#data('Secret', secretRef) : this.#data('ConfigMap', configMapRef ?? {});
      for (const [key, value] of Object.entries(data)) env[prefix + key] = value;
    }
    for (const variable of container.env ?? []) {
      const value = this.variable(variable, env);
      if (value !== undefined) env[variable.name] = value;
    }
    return env;
  }

  /** `$(NAME)` in a literal value stands for one of the `earlier` variables. */
  variable({ value = '', valueFrom }: Wire<k8s.V1EnvVar>, earlier: Values = {}): string | undefined {
    const { secretKeyRef, configMapKeyRef, fieldRef } = valueFrom ?? {};
    if (secretKeyRef) return this.#key('Secret', secretKeyRef, secretKeyRef.key);
    if (configMapKeyRef) return this.#key('ConfigMap', configMapKeyRef, configMapKeyRef.key);
    if (fieldRef) return this.#field(fieldRef.fieldPath);
    return value.replace(/\$\$|\$\(([^)]+)\)/g, (match, name?: string) => (name ? (earlier[name] ?? match) : '$'));
  }

  /** The files of each Secret, ConfigMap and projected volume, by volume name and then by path. */
  volumes(): Record<string, Values> {
    const volumes: Record<string, Values> = {};
    for (const { name, secret, configMap, projected } of this.pod.spec?.volumes ?? []) {
      // Admission adds this one, and its CA comes from a controller that a sandbox need not run.
      if (name.startsWith('kube-api-access-')) continue;
      const parts = projected?.sources ?? [{ secret: secret && { ...secret, name: secret.secretName }, configMap }];
      const files: Values = (volumes[name] = {});
      for (const part of parts) {
        if (part.secret) Object.assign(files, this.#files('Secret', part.secret));
        if (part.configMap) Object.assign(files, this.#files('ConfigMap', part.configMap));
      }
    }
    return volumes;
  }

  #files(kind: Kind, reference: Reference): Values {
    if (!reference.items) return this.#data(kind, reference);
    return Object.fromEntries(
      reference.items.flatMap(({ key, path }) => {
        const value = this.#key(kind, reference, key);
        return value === undefined ? [] : [[path, value]];
      }),
    );
  }

  #data(kind: Kind, { name = '', optional }: Reference): Values {
    const ref = { namespace: this.pod.metadata.namespace, name };
    const object = kind === 'Secret' ? this.sources.secrets.get(ref) : this.sources.configMaps.get(ref);
    if (!object && !optional) throw new MissingInput(`${kind.toLowerCase()} "${name}" not found`);
    return kind === 'Secret' ? secretValues(object) : (object?.data ?? {});
  }

  #key(kind: Kind, reference: Reference, key: string): string | undefined {
    const value = this.#data(kind, reference)[key];
    if (value !== undefined || reference.optional) return value;
    throw new MissingInput(`couldn't find key ${key} in ${kind} ${this.pod.metadata.namespace}/${reference.name}`);
  }

  #field(path: string): string {
    const { metadata, spec } = this.pod;
    const [, map, key = ''] = /^metadata\.(labels|annotations)\['(.+)'\]$/.exec(path) ?? [];
    if (map) return metadata[map as 'labels' | 'annotations']?.[key] ?? '';
    const fields: Record<string, string | undefined> = {
      'metadata.name': metadata.name,
      'metadata.namespace': metadata.namespace,
      'metadata.uid': metadata.uid,
      'spec.nodeName': spec?.nodeName,
      'spec.serviceAccountName': spec?.serviceAccountName,
    };
    return fields[path] ?? '';
  }
}

export function secretValues(secret: Secret | undefined): Values {
  return Object.fromEntries(Object.keys(secret?.data ?? {}).map((key) => [key, secretText(secret, key) ?? '']));
}

/** Runs `read`, and gives back a `MissingInput` in place of throwing it. */
export function attempt<T>(read: () => T): T | MissingInput {
  try {
    return read();
  } catch (error) {
    if (error instanceof MissingInput) return error;
    throw error;
  }
}
