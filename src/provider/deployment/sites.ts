import type { ClusterConfig } from '../../../apis/provider-config';
import { ANNOTATION } from '../marks';
import { annotationOf, fleetIdOf, uidOf } from '../runtime/managed';
import type { DeploymentResource } from '../scaling/group';
import type { MemberView } from '../scaling/members';
import { prefixOf } from './names';
import { Site } from './site';

/** Where a resource's workloads are, once it has any. */
export function placementOf(resource: DeploymentResource): { cluster: string; namespace: string } | undefined {
  const [cluster, namespace] = annotationOf(resource, ANNOTATION.placement)?.split('/') ?? [];
  return cluster && namespace ? { cluster, namespace } : undefined;
}

/** Undefined for a resource that has yet to choose the config's first cluster. */
export function clusterNameOf(resource: DeploymentResource): string | undefined {
  return placementOf(resource)?.cluster ?? resource.spec.forProvider.cluster;
}

/** Moving workloads in place would abandon the old ones, with their runs and tokens. */
export function checkPlacement(resource: DeploymentResource, cluster: Pick<ClusterConfig, 'name' | 'namespace'>): void {
  const placed = placementOf(resource);
  if (!placed) return;
  if ((resource.spec.forProvider.cluster ?? placed.cluster) !== placed.cluster)
    throw new Error(`its agents are in cluster "${placed.cluster}", which cannot change`);
  if (placed.namespace !== cluster.namespace) {
    throw new Error(
      `cluster "${cluster.name}" has its agents in namespace "${placed.namespace}"; restore that, and add a second cluster entry to move them`,
    );
  }
}

export class Sites {
  readonly #byUid = new Map<string, Site>();

  constructor(
    private readonly on: {
      clusterChanged: (uid: string) => void;
      readingCame: (uid: string, changed: boolean) => void;
    },
  ) {}

  get(resource: DeploymentResource): Site | undefined {
    return this.#byUid.get(uidOf(resource));
  }

  open(
    resource: DeploymentResource,
    cluster = this.get(resource)?.cluster ?? clusterNameOf(resource) ?? 'default',
  ): Site {
    const uid = uidOf(resource);
    const known = this.#byUid.get(uid);
    if (known?.cluster === cluster) return known;
    known?.close();
    const site = new Site(cluster, prefixOf(fleetIdOf(resource), cluster), {
      clusterChanged: () => this.on.clusterChanged(uid),
      readingCame: (changed) => this.on.readingCame(uid, changed),
    });
    this.#byUid.set(uid, site);
    return site;
  }

  /** Before its first pass, a share is judged by the agent list alone. */
  viewOf(resource: DeploymentResource): MemberView {
    return this.open(resource).view();
  }

  close(resource: DeploymentResource): void {
    this.get(resource)?.close();
    this.#byUid.delete(uidOf(resource));
  }
}
