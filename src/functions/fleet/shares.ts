import type { FleetSpec } from '../../../apis/agent-fleet';
import type { Autoscaling } from '../../../apis/autoscaling';
import { mergePodTemplates, podTemplate, type PodTemplateInput } from '../../../apis/pod-template';
import { withoutEmptyObjects } from './json';
import { checked, Refusal } from './refusal';

/**
 * Every AgentDeployment carries its own copy of the template, and each comes back in the next request.
 * Past this, that request could be too large to receive, and then no edit could repair the fleet.
 */
const MAX_TEMPLATE_BYTES_IN_ALL = 1024 * 1024;

/** One cluster's part of a fleet. */
export interface Share {
  /** Unset for the one share of a fleet that names no clusters. */
  cluster?: string;
  drain?: boolean;
  podTemplate?: PodTemplateInput;
  autoscaling: { weight: number; priority?: number; minReplicas?: number; maxReplicas?: number };
}

export function sharesOf(spec: FleetSpec): Share[] {
  const onePerCluster = spec.replicas === undefined && spec.autoscaling === undefined;
  const fleetTemplate = withoutEmptyObjects(spec.podTemplate);
  const clusters: Partial<NonNullable<FleetSpec['clusters']>[number]>[] = spec.clusters ?? [{}];
  const shares = clusters.map(
    ({ name, drain, podTemplate: own, weight = 1, priority, minReplicas, maxReplicas }, index): Share => ({
      cluster: name,
      drain,
      podTemplate: own ? mergedTemplate(fleetTemplate, own, index) : fleetTemplate,
      autoscaling: {
        weight,
        priority,
        minReplicas: minReplicas ?? (onePerCluster ? Math.min(1, maxReplicas ?? 1) : undefined),
        maxReplicas,
      },
    }),
  );
  checkTemplateBytes(shares);
  return shares;
}

/** The pool's `autoscaling`. A fixed total has equal bounds, so that it fails over like any other. */
export function totalOf({ autoscaling, replicas }: FleetSpec, shares: Share[]): Autoscaling {
  // An empty block cannot be applied and a missing one means no autoscaler, so it says what is the default anyway.
  if (autoscaling) return Object.keys(autoscaling).length > 0 ? autoscaling : { minReplicas: 0 };
  const total = replicas ?? shares.reduce((sum, share) => sum + (share.drain ? 0 : share.autoscaling.minReplicas!), 0);
  return { minReplicas: total, maxReplicas: total };
}

function mergedTemplate(
  fleets: PodTemplateInput | undefined,
  own: PodTemplateInput,
  index: number,
): PodTemplateInput | undefined {
  const merged = withoutEmptyObjects(mergePodTemplates(fleets, own));
  if (merged && fleets) checked(podTemplate, merged, `podTemplate merged with clusters[${index}].podTemplate`);
  return merged;
}

function checkTemplateBytes(shares: Share[]): void {
  const sizes = new Map<PodTemplateInput | undefined, number>([[undefined, 0]]);
  let total = 0;
  for (const { podTemplate: template } of shares) {
    if (!sizes.has(template)) sizes.set(template, Buffer.byteLength(JSON.stringify(template)));
    total += sizes.get(template)!;
  }
  if (total <= MAX_TEMPLATE_BYTES_IN_ALL) return;
  throw new Refusal(
    `the clusters' Pod templates come to more than ${MAX_TEMPLATE_BYTES_IN_ALL / 1024} KiB together; ` +
      "move what they share to the ProviderConfig's podTemplate",
  );
}
