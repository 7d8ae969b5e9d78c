import { isDeepStrictEqual } from 'node:util';
import type { DeploymentParameters } from '../../../apis/agent-deployment';
import { type CachedPod, DO_NOT_EVICT } from '../clusters/cached';
import { absentAs } from '../kube/client';
import { pods } from '../kube/objects';
import { ANNOTATION, LABEL } from '../marks';
import { busyIn } from '../scaling/census';
import { hasEnded } from './pods';
import { stamped, type Stock } from './stock';
import { inParallel, type Writer } from './writer';

type Protection = DeploymentParameters['evictionProtection'];

/** `maxUnavailable: 0` would say it better, but works only for Pods whose owner has a scale, which a Job has not. */
const MORE_THAN_EXIST = 1_000_000;

/** The budget refuses the eviction of every Pod that it selects. */
export async function ensureBudget(writer: Writer, protection: Protection): Promise<void> {
  const { prefix, target } = writer;
  if (protection === 'None') {
    for (const budget of stamped(target.budgets.indexed(prefix))) await writer.delete(target.budgets, budget);
    return;
  }
  const matchLabels = { [LABEL.share]: prefix, ...(protection === 'Busy' && { [LABEL.protected]: 'true' }) };
  const spec = { minAvailable: MORE_THAN_EXIST, selector: { matchLabels } };
  const budget = await writer.ensure(target.budgets, prefix, () => ({ spec }));
  if (isDeepStrictEqual(budget.spec, spec)) return;
  await writer.set(target.budgets, budget, { '/spec': spec });
  writer.repaired(`Set PodDisruptionBudget "${prefix}" to match evictionProtection: ${protection}`);
}

/**
 * Marks Pods in place, so that a change of protection or of job restarts nothing. A reading that is not `complete` may
 * have missed a busy agent, so it takes no protection away.
 */
export function markPods(
  { target }: Writer,
  { pods: all, census, unread }: Stock,
  protection: Protection,
  complete: boolean,
): Promise<void> {
  const busy = new Set(busyIn([...census.serving, ...census.silent, ...census.draining]).map(({ name }) => name));
  return inParallel(
    [...all.values()].flatMap((pod) => {
      const marked = pod.metadata.labels?.[LABEL.protected] === 'true';
      const mayBeBusy = busy.has(pod.metadata.name) || unread.has(pod.metadata.name) || (marked && !complete);
      const protect = protection === 'Always' || (protection === 'Busy' && mayBeBusy);
      if (hasEnded(pod) || protect === marked) return [];
      const patch = { metadata: marksFor(pod, protect) };
      return () =>
        target.client
          .patch(pods, pod.metadata, patch)
          .then((marked) => target.pods.remember(marked), absentAs(undefined));
    }),
  );
}

/** Annotations that the template set are the user's, and are neither overwritten nor removed. */
function marksFor({ metadata: { annotations = {} } }: CachedPod, protect: boolean): object {
  const keys = protect
    ? Object.keys(DO_NOT_EVICT).filter((key) => !(key in annotations))
    : (annotations[ANNOTATION.added]?.split(',').filter((key) => key in DO_NOT_EVICT) ?? []);
  return {
    labels: { [LABEL.protected]: protect ? 'true' : null },
    annotations: {
      ...Object.fromEntries(keys.map((key) => [key, protect ? DO_NOT_EVICT[key] : null])),
      [ANNOTATION.added]: protect ? keys.join() : null,
    },
  };
}
