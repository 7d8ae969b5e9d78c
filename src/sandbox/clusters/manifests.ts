import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { absentAs, type KubeClient } from '../../provider/kube/client';
import type { KubeObject, ResourceType } from '../../provider/kube/objects';
import { type Manifest, resourceType } from './kinds';
import { eventually } from './wait';

export const crds = resourceType('apiextensions.k8s.io/v1', 'CustomResourceDefinition');

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

export type ServedType = ResourceType<Manifest> & { namespaced: boolean };

interface ApiResource {
  name: string;
  kind: string;
  namespaced: boolean;
}

export function conditionOf(object: KubeObject | undefined, type: string): Condition | undefined {
  return conditionsOf(object).find((condition) => condition.type === type);
}

export function conditionsOf(object: KubeObject | undefined): Condition[] {
  return (object as { status?: { conditions?: Condition[] } } | undefined)?.status?.conditions ?? [];
}

/** Reads YAML 1.1, as `kubectl` does. */
export function parseManifests(text: string): Manifest[] {
  return parseAllDocuments(text, { version: '1.1' }).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return (JSON.parse(JSON.stringify(document)) as Manifest | null) ?? [];
  });
}

/** Reads one file, or the YAML files of one folder. */
export function readManifests(path: string): Manifest[] {
  if (!statSync(path).isDirectory()) return parseManifests(readFileSync(path, 'utf8'));
  const files = readdirSync(path).filter((name) => /\.ya?ml$/.test(name));
  return files.flatMap((name) => readManifests(join(path, name)));
}

/** Finds out from the API server where a kind is served. */
export class Discovery {
  readonly #known = new Map<string, ApiResource[]>();

  constructor(private readonly client: KubeClient) {}

  async typeOf({ apiVersion = '', kind = '' }: Pick<KubeObject, 'apiVersion' | 'kind'>): Promise<ServedType> {
    const find = (): ApiResource | undefined =>
      this.#known.get(apiVersion)?.find((resource) => resource.kind === kind && !resource.name.includes('/'));
    if (!find()) {
      const { resources } = await this.client
        .request<{ resources: ApiResource[] }>('GET', `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`)
        .catch(absentAs({ resources: [] }));
      this.#known.set(apiVersion, resources);
    }
    const found = find();
    if (!found) throw new Error(`no matches for kind "${kind}" in version "${apiVersion}"`);
    return { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
  }
}

/** Applies CRDs and waits until they are served. */
export async function installCrds(client: KubeClient, manifests: Manifest[]): Promise<void> {
  await Promise.all(
    manifests.map(async (crd) => {
      await client.apply(crds, crd, 'sandbox');
      await eventually(async () => {
        if (conditionOf(await client.get(crds, crd.metadata), 'Established')?.status === 'True') return;
        throw new Error(`CustomResourceDefinition "${crd.metadata.name}" is not established`);
      });
    }),
  );
}
