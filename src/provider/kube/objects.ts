import type * as k8s from '@kubernetes/client-node';

/** client-node's model classes as they are on the wire, where dates are strings. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export type Metadata = Wire<k8s.V1ObjectMeta> & { name: string };

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

export interface ObjectRef {
  name: string;
  namespace?: string;
}

/** Where a kind is served. `T` is what its objects look like. */
export interface ResourceType<T extends KubeObject = KubeObject> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it only carries `T`. */
  readonly shape?: T;
}

type Stored<T> = Omit<Wire<T>, 'metadata'> & KubeObject;
export type Pod = Stored<k8s.V1Pod>;
export type Secret = Stored<k8s.V1Secret>;
export type ConfigMap = Stored<k8s.V1ConfigMap>;
export type Deployment = Stored<k8s.V1Deployment>;
export type Job = Stored<k8s.V1Job>;
export type DisruptionBudget = Stored<k8s.V1PodDisruptionBudget>;
export type Lease = Stored<k8s.V1Lease>;
export type Event = Stored<k8s.CoreV1Event>;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;

export const pods: ResourceType<Pod> = { apiVersion: 'v1', kind: 'Pod', plural: 'pods' };
export const secrets: ResourceType<Secret> = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets' };
export const configMaps: ResourceType<ConfigMap> = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' };
export const events: ResourceType<Event> = { apiVersion: 'v1', kind: 'Event', plural: 'events' };
export const jobs: ResourceType<Job> = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs' };
export const deployments: ResourceType<Deployment> = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  plural: 'deployments',
};
export const disruptionBudgets: ResourceType<DisruptionBudget> = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  plural: 'poddisruptionbudgets',
};
export const leases: ResourceType<Lease> = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases' };

export function keyOf({ namespace, name }: ObjectRef): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function isDeleting(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export function encodeSecretData(values: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]));
}

const utf8 = new TextDecoder();

/** One key of a Secret as text. The decoder drops a byte order mark. */
export function secretText(secret: Secret | undefined, key: string): string | undefined {
  const encoded = secret?.data?.[key];
  return encoded === undefined ? undefined : utf8.decode(Buffer.from(encoded, 'base64'));
}
