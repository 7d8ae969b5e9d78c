import type { KubeObject } from '../../provider/kube/objects';
import { resourceType } from '../clusters/kinds';
import type { Condition } from '../clusters/manifests';
import type { Json } from './protocol';

export const CROSSPLANE_NAMESPACE = 'crossplane-system';
export const CROSSPLANE_GROUP = 'apiextensions.crossplane.io';

export const PAUSED = 'crossplane.io/paused';
export const RESOURCE_KEY = 'crossplane.io/composition-resource-name';
export const COMPOSITE_LABEL = 'crossplane.io/composite';

/** What the sandbox needs of Crossplane, real or not. XRDs and Compositions reach it through the API server. */
export interface Core {
  /** Sends the pipeline steps that name this function to `address`, a host and port. */
  routeFunction(name: string, address: string): Promise<void>;
  log(): string;
  stop(): Promise<void>;
}

export interface Schema extends Json {
  properties?: Record<string, Schema>;
}

export interface Names {
  kind: string;
  plural: string;
  categories?: string[];
}

export interface DefinitionVersion {
  name: string;
  served: boolean;
  referenceable: boolean;
  schema?: { openAPIV3Schema: Schema };
  additionalPrinterColumns?: Json[];
}

export interface Definition extends KubeObject {
  spec: {
    group: string;
    scope?: 'LegacyCluster' | 'Namespaced' | 'Cluster';
    names: Names;
    claimNames?: Names;
    versions: DefinitionVersion[];
    defaultCompositeDeletePolicy?: string;
    defaultCompositionRef?: { name: string };
    enforcedCompositionRef?: { name: string };
  };
}

export interface Composition extends KubeObject {
  spec: {
    compositeTypeRef: { apiVersion: string; kind: string };
    pipeline?: { step: string; functionRef: { name: string }; input?: Json }[];
  };
}

export interface Reference {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
}

/** Crossplane's own fields: at the top of a legacy composite's spec, and under `crossplane` in the others. */
export interface Machinery {
  compositionRef?: { name: string };
  compositionSelector?: { matchLabels: Record<string, string> };
  resourceRefs?: Reference[];
}

export interface Status extends Json {
  conditions?: Condition[];
  claimConditionTypes?: string[];
}

export interface Composite extends KubeObject {
  spec: Json & Machinery & { crossplane?: Machinery; claimRef?: Reference };
  status?: Status;
}

export interface Claim extends KubeObject {
  spec: Json & Machinery & { resourceRef?: Reference; compositeDeletePolicy?: string };
  status?: Status;
}

export const definitions = resourceType<Definition>(`${CROSSPLANE_GROUP}/v1`, 'CompositeResourceDefinition');
export const compositions = resourceType<Composition>(`${CROSSPLANE_GROUP}/v1`, 'Composition');

export function machineryOf({ spec }: Composite): Machinery {
  return spec.crossplane ?? spec;
}
