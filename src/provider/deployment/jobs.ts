import { randomBytes } from 'node:crypto';
import type { CachedPod } from '../clusters/cached';
import { isDeleting, type Job, jobs, type KubeObject, pods, type ResourceType } from '../kube/objects';
import { LABEL } from '../marks';
import { worth } from './deployments';
import { createdAt, hasEnded, isSpent, spentAt } from './pods';
import { podTemplateOf, type Revision, revisionLabels } from './revision';
import { isStanding, jobNameOf, type Lot, type Unit } from './stock';
import { inParallel, type Writer } from './writer';

const FIRST_BACKOFF_MS = 5_000;
/** Kept for their logs. Their number also sets the back-off, which thus ends at 160 s. */
const DUDS_KEPT = 6;
/** We delete finished Jobs ourselves. This clears them while we are away. */
const TTL_SECONDS = 600;
/** Together, the 30 s that Kubernetes gives a container by default. */
const SIDECAR_PATIENCE_MS = 20_000;
const SIDECAR_GRACE_SECONDS = 10;
const ENDLESS = 2 ** 31 - 1;

export interface JobChanges {
  /** Whether each new Job is a standing one, which Kubernetes refills with a fresh Pod after every run. */
  start: boolean[];
  stop: Unit[];
}

/** Starting Pods count as supply, so a slow start never leads to a second Job for the same run. */
export function planJobs(lot: Lot, { size, standing }: { size: number; standing: number }, now: number): JobChanges {
  const { units } = lot;
  const floorSize = Math.min(standing, size);
  const floor = units
    .filter(({ job }) => isStanding(job))
    .sort((a, b) => worth(b) - worth(a))
    .slice(0, floorSize);
  if (units.length > size) return { start: [], stop: surplus(units, floor, size) };

  const missingStanders = floorSize - floor.length;
  const replaceable =
    missingStanders > 0 && units.some(({ job, agent }) => agent?.status === 'idle' && !isStanding(job));
  const count = Math.min(Math.max(size - units.length, replaceable ? 1 : 0), startsAllowed(lot, now));
  return { start: Array.from({ length: count }, (_, index) => index < missingStanders), stop: [] };
}

function surplus(units: Unit[], floor: Unit[], size: number): Unit[] {
  // A Pod with no Job is on its way out already. An extra standing Job would otherwise refill for ever.
  const tenure = ({ job }: Unit): number => (job ? (isStanding(job) ? 1 : 2) : 0);
  const startedAt = ({ pod }: Unit): number => (pod ? createdAt(pod) : Number.MAX_SAFE_INTEGER);
  const extra = units
    .filter((unit) => !floor.includes(unit))
    .sort((a, b) => worth(a) - worth(b) || tenure(a) - tenure(b) || startedAt(b) - startedAt(a))
    .slice(0, units.length - size);
  // One agent stays until the standing Job that replaces it has registered.
  if (extra.length === 1 && extra[0]?.agent && floor.some(({ agent }) => !agent)) return [];
  // No busy one goes for a standing Job's sake.
  const spared = extra.filter(isBusy).slice(0, floor.filter((unit) => !isBusy(unit)).length);
  return extra.filter((unit) => !spared.includes(unit));
}

function isBusy({ agent }: Unit): boolean {
  return agent?.status === 'busy';
}

/** After a failure, one Job at a time finds out whether agents can register again. */
function startsAllowed({ units, duds }: Lot, now: number): number {
  if (!duds[0]) return Infinity;
  const rested = now - spentAt(duds[0]) > FIRST_BACKOFF_MS * 2 ** (Math.min(duds.length, DUDS_KEPT) - 1);
  return rested && units.every(({ agent }) => agent) ? 1 : 0;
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
export function stopJobs(writer: Writer, stop: Unit[]): Promise<void> {
  return inParallel(
    stop.map(({ job, pod }) => async () => {
      if (job) await remove(writer, jobs, job);
      else if (pod) await remove(writer, pods, pod);
    }),
  );
}

export interface Litter {
  jobs: Job[];
  pods: CachedPod[];
  /** Pods that only a sidecar keeps running. One that ignores its signal would get the agent's whole grace period. */
  lingering: CachedPod[];
}

/** What can be deleted. A Pod stays until an agent reading from after its end has told whether it ever registered. */
export function litterIn(lot: Lot, readAt: number): Litter {
  const evidence = new Set(lot.duds.slice(0, DUDS_KEPT));
  const needed = (pod: CachedPod): boolean => !hasEnded(pod) || evidence.has(pod) || spentAt(pod) >= readAt;
  const keptJobs = new Set(lot.pods.filter(needed).map(jobNameOf));
  const finished = new Set(lot.finished.map(({ metadata }) => metadata.name));
  const lingers = (pod: CachedPod): boolean =>
    isSpent(pod) && !hasEnded(pod) && readAt - spentAt(pod) > SIDECAR_PATIENCE_MS;
  return {
    jobs: lot.finished.filter(({ metadata }) => !keptJobs.has(metadata.name)),
    // A standing Job outlives its Pods, and a ReplicaSet leaves evicted ones behind.
    pods: lot.pods.filter((pod) => !needed(pod) && !isDeleting(pod) && !finished.has(jobNameOf(pod))),
    lingering: lot.pods.filter((pod) => lingers(pod) && (pod.graceSeconds ?? Infinity) > SIDECAR_GRACE_SECONDS),
  };
}

export function clearFinished(writer: Writer, lot: Lot, readAt: number): Promise<void> {
  const litter = litterIn(lot, readAt);
  return inParallel([
    ...litter.jobs.map((job) => () => remove(writer, jobs, job)),
    ...litter.pods.map((pod) => () => remove(writer, pods, pod)),
    ...litter.lingering.map((pod) => () => remove(writer, pods, pod, SIDECAR_GRACE_SECONDS)),
  ]);
}

/** Holds for this object whatever its version, which moves on with every change of status. */
function remove(
  { target }: Writer,
  type: ResourceType,
  { metadata }: KubeObject,
  gracePeriodSeconds?: number,
): Promise<void> {
  return target.client.delete(type, metadata, { preconditions: { uid: metadata.uid }, gracePeriodSeconds });
}
