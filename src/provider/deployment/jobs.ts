import { randomBytes } from 'node:crypto';
import type { CachedPod } from '../clusters/cached';
import { isDeleting, type Job, jobs, pods } from '../kube/objects';
import { LABEL } from '../marks';
import { worth } from './deployments';
import { hasEnded } from './pods';
import { podTemplateOf, type Revision, revisionLabels } from './revision';
import { isStanding, jobNameOf, type Lot, type Unit } from './stock';
import { inParallel, type Writer } from './writer';

const FIRST_BACKOFF_MS = 5_000;
/** Kept for their logs. Their number also sets the back-off, which thus ends at 160 s. */
const DUDS_KEPT = 6;
/** We delete finished Jobs ourselves. This clears them while we are away. */
const TTL_SECONDS = 600;
const ENDLESS = 2 ** 31 - 1;

export interface JobChanges {
  /** Whether each new Job is a standing one, which Kubernetes refills with a fresh Pod after every run. */
  start: boolean[];
  stop: Unit[];
}

/** Starting Pods count as supply, so a slow start never leads to a second Job for the same run. */
export function planJobs(
  { units, duds }: Lot,
  { size, standing }: { size: number; standing: number },
  now: number,
): JobChanges {
  const standers = units.filter(({ job }) => isStanding(job)).sort((a, b) => worth(b) - worth(a));
  const floor = standers.slice(0, Math.min(standing, size));
  const missingStanders = Math.min(standing, size) - floor.length;

  if (units.length > size) {
    // A Pod with no Job is on its way out already. An extra standing Job would otherwise refill for ever.
    const rank = (unit: Unit): number => worth(unit) * 3 + (unit.job ? (isStanding(unit.job) ? 1 : 2) : 0);
    const stop = units
      .filter((unit) => !floor.includes(unit))
      .sort((a, b) => rank(a) - rank(b))
      .slice(0, units.length - size);
    // One agent stays until the standing Job that replaces it has registered. No busy one goes for a standing Job's sake.
    const early = stop.length === 1 && stop[0]?.agent !== undefined && floor.some(({ agent }) => !agent);
    const idleStanders = floor.filter(({ agent }) => agent?.status !== 'busy').length;
    const spared = stop.filter(({ agent }) => agent?.status === 'busy').slice(0, idleStanders);
    return { start: [], stop: early ? [] : stop.filter((unit) => !spared.includes(unit)) };
  }

  const replaceable =
    missingStanders > 0 && units.some(({ job, agent }) => agent?.status === 'idle' && !isStanding(job));
  let count = Math.max(size - units.length, replaceable ? 1 : 0);
  if (duds[0]) {
    const rested = now - (duds[0].seenAt ?? 0) > FIRST_BACKOFF_MS * 2 ** (Math.min(duds.length, DUDS_KEPT) - 1);
    count = rested && units.every(({ agent }) => agent) ? Math.min(count, 1) : 0;
  }
  return { start: Array.from({ length: count }, (_, index) => index < missingStanders), stop: [] };
}

export async function startJobs(writer: Writer, revision: Revision, start: boolean[]): Promise<void> {
  const { prefix, target } = writer;
  const create = (standing: boolean): Promise<Job> =>
    writer.create(target.jobs, `${prefix}-${revision.name}-${randomBytes(3).toString('hex')}`, {
      metadata: { labels: { ...revisionLabels(prefix, revision), ...(standing && { [LABEL.standing]: 'true' }) } },
      spec: {
        parallelism: 1,
        completions: standing ? ENDLESS : 1,
        backoffLimit: standing ? ENDLESS : 0,
        ttlSecondsAfterFinished: TTL_SECONDS,
        template: podTemplateOf(prefix, revision),
      },
    });
  // The first goes alone, so that a template that is refused costs one request and not a hundred.
  const [first, ...rest] = start;
  if (first !== undefined) await create(first);
  await inParallel(rest.map((standing) => () => create(standing)));
}

/** Deleting a Job sends its Pod one signal and waits out the grace period, so an agent that just took a job finishes it. */
export function stopJobs({ target }: Writer, stop: Unit[]): Promise<void> {
  return inParallel(
    stop.map(({ job, pod }) => async () => {
      if (job) await target.client.delete(jobs, job.metadata, { preconditions: { uid: job.metadata.uid } });
      else if (pod) await target.client.delete(pods, pod.metadata, { preconditions: { uid: pod.metadata.uid } });
    }),
  );
}

/** A Pod stays until an agent reading from after its end has told whether it ever registered. */
export function clearFinished({ target }: Writer, lot: Lot, readAt: number): Promise<void> {
  const evidence = new Set(lot.duds.slice(0, DUDS_KEPT));
  const needed = (pod: CachedPod): boolean => !hasEnded(pod) || evidence.has(pod) || (pod.seenAt ?? 0) >= readAt;
  const keptJobs = new Set(lot.pods.filter(needed).map(jobNameOf));
  const doomed = lot.finished.filter(({ metadata }) => !keptJobs.has(metadata.name));
  // A standing Job outlives its Pods, and a ReplicaSet leaves evicted ones behind.
  const withJob = new Set(lot.finished.map(({ metadata }) => metadata.name));
  const leftovers = lot.pods.filter((pod) => !needed(pod) && !isDeleting(pod) && !withJob.has(jobNameOf(pod)));
  const targets = [
    ...doomed.map((job) => ({ type: jobs, ...job })),
    ...leftovers.map((pod) => ({ type: pods, ...pod })),
  ];
  return inParallel(
    targets.map(
      ({ type, metadata }) =>
        () =>
          target.client.delete(type, metadata, { preconditions: { uid: metadata.uid } }),
    ),
  );
}
