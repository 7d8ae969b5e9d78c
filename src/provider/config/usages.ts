import type { Scope } from '../../../apis/names';
import type { KubeClient } from '../kube/client';
import { Informer } from '../kube/informer';
import type { KubeObject } from '../kube/objects';
import { type Managed, scopeOf, uidOf } from '../runtime/managed';
import { controlledBy } from '../runtime/references';
import { ourType } from '../runtime/store';

interface Usage extends KubeObject {
  providerConfigRef: { name: string; kind?: string };
  resourceRef?: object;
}

/** Keeps each resource's ProviderConfigUsage, for Crossplane's tools. The config's own protection counts resources. */
export class Usages {
  readonly informers: Record<Scope, Informer<Usage>>;

  constructor(private readonly client: KubeClient) {
    const watch = (scope: Scope): Informer<Usage> =>
      new Informer<Usage>(client, ourType(scope, 'ProviderConfigUsage'), {
        trim: ({ metadata: { name, namespace, resourceVersion }, providerConfigRef }) => ({
          metadata: { name, namespace, resourceVersion },
          providerConfigRef,
        }),
      });
    this.informers = { cluster: watch('cluster'), namespaced: watch('namespaced') };
  }

  async record(resource: Managed): Promise<void> {
    const informer = this.informers[scopeOf(resource)];
    const { apiVersion, kind, metadata, spec } = resource;
    const config = spec.providerConfigRef;
    const ref = { name: uidOf(resource), namespace: metadata.namespace };
    const recorded = informer.get(ref)?.providerConfigRef;
    if (recorded?.name === config.name && recorded.kind === config.kind) return;

    const labels = {
      // A label value holds 63 characters, and a name 253.
      'crossplane.io/provider-config': config.name.slice(0, 63).replace(/[-.]+$/, ''),
      ...(config.kind && { 'crossplane.io/provider-config-kind': config.kind }),
    };
    const usage = {
      metadata: { ...ref, labels, ownerReferences: controlledBy(resource) },
      providerConfigRef: config,
      resourceRef: { apiVersion, kind, name: metadata.name },
    };
    informer.remember(await this.client.apply(informer.type, usage, 'provider-tfagents'));
  }
}
