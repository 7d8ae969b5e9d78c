import type { CachedDeployment, CachedPod } from '../clusters/cached';
import type { Target } from '../clusters/target';
import type { Agent } from '../hcp/agents';
import { isDeleting, type Job, type KubeObject } from '../kube/objects';
import { ANNOTATION, LABEL } from '../marks';
import { busyIn, type Census, takeCensus } from '../scaling/census';
import type { AgentReading } from '../scaling/feed';
import type { Trouble } from '../scaling/health';
import { prefixOfAgent } from './names';
import {
  CRASHING,
  createdAt,
  isLive,
  isSpent,
  podState,
  podTrouble,
  spentAt,
  stoppedEarly,
  withoutPodNames,
} from './pods';

const JOB_POD_PATIENCE_MS = 20_000;
/** How long a Job keeps its place for want of an agent reading that tells how it ended. */
const READING_PATIENCE_MS = 5_000;

/** One agent's worth of capacity: a live Pod, or a Job that will have one. */
export interface Unit {
  pod?: CachedPod;
  job?: Job;
  agent?: Agent;
}

/** What exists of one revision. */
export interface Lot {
  revision: string;
  deployment?: CachedDeployment;
  jobs: Job[];
  pods: CachedPod[];
  units: Unit[];
  /** Jobs that will run nothing more. */
  finished: Job[];
  /** Pods of Jobs that ended without their agent ever registering, since the last one that did. Newest first. */
  duds: CachedPod[];
  /** The agents that Kubernetes has been asked for. */
  size: number;
  serving: number;
  busy: number;
  /** Agents of which there is no news: they have missed their pings, as all do in an outage, or are in an earlier pool. */
  silent: number;
  /** Whether one of its agents is known to have registered. */
  seen: boolean;
  /** Set if its token is for an earlier pool. Its agents then count as neither serving nor busy, whatever they do there. */
  earlier?: { reading: AgentReading | undefined };
  trouble?: Trouble;
}

/** What one AgentDeployment has in its cluster, joined with the pool's agents. */
export interface Stock {
  lots: Map<string, Lot>;
  pods: Map<string, CachedPod>;
  census: Census;
  /** Pods whose token is for an earlier pool, so that no reading shows their agents. */
  unread: Set<string>;
}

/** An object with our labels but no stamp is someone's look-alike. */
export function stamped<T extends KubeObject>(objects: T[]): T[] {
  return objects.filter(({ metadata }) => metadata.annotations?.[ANNOTATION.owner]);
}

export function isStanding(job: Job | undefined): boolean {
  return job?.metadata.labels?.[LABEL.standing] === 'true';
}

export function emptyLot(revision: string): Lot {
  return {
    revision,
    jobs: [],
    pods: [],
    units: [],
    finished: [],
    duds: [],
    size: 0,
    serving: 0,
    busy: 0,
    silent: 0,
    seen: false,
  };
}

interface Knowledge {
  reading: AgentReading | undefined;
  /** Remembers Pods whose agent has been listed, since a server may purge an agent that has exited. */
  registered: Set<string>;
  /** By the label of each token that is for another pool, that pool's reading if it is followed. */
  earlierPools?: Map<string, AgentReading | undefined>;
  now: number;
}

export function takeStock(
  target: Pick<Target, 'pods' | 'deployments' | 'jobs'>,
  prefix: string,
  { reading, registered, now, earlierPools }: Knowledge,
): Stock {
  const ours = target.pods.indexed(prefix).filter(({ metadata }) => prefixOfAgent(metadata.name) === prefix);
  const pods = new Map(ours.map((pod) => [pod.metadata.name, pod]));
  const agents = reading?.byPrefix.get(prefix) ?? [];
  for (const name of registered) if (!pods.has(name)) registered.delete(name);
  for (const { name } of agents) if (pods.has(name)) registered.add(name);
  const sight = { podState: (name: string) => podState(pods.get(name)) };
  const census = reading ? takeCensus(agents, reading, sight) : { serving: [], draining: [], silent: [], gone: [] };
  // A silent agent that was busy may still be applying, so it is protected like one that is heard from.
  const agentOf = new Map([...census.serving, ...busyIn(census.silent)].map((agent) => [agent.name, agent]));

  const lots = new Map<string, Lot>();
  const lotOf = ({ metadata }: KubeObject): Lot => {
    const revision = metadata.labels?.[LABEL.revision] ?? '';
    const lot = lots.get(revision) ?? emptyLot(revision);
    lots.set(revision, lot);
    return lot;
  };
  for (const pod of ours) lotOf(pod).pods.push(pod);
  for (const job of stamped(target.jobs.indexed(prefix))) lotOf(job).jobs.push(job);
  for (const deployment of stamped(target.deployments.indexed(prefix))) lotOf(deployment).deployment = deployment;

  // The agent list can show that a Job's agent has exited before the kubelet does. That is no failure to register.
  const present = new Set(agents.filter(({ status }) => status !== 'exited').map(({ name }) => name));
  const hasSignedOff = ({ pod }: Unit): boolean =>
    pod?.singleUse === true && registered.has(pod.metadata.name) && !present.has(pod.metadata.name);

  const tokenOf = (pod: CachedPod | undefined): string => pod?.metadata.labels?.[LABEL.token] ?? '';
  const unread = new Set(ours.filter((pod) => earlierPools?.has(tokenOf(pod))).map(({ metadata }) => metadata.name));
  const silent = new Set([...census.silent.map(({ name }) => name), ...unread]);
  const readAt = reading?.at ?? 0;
  for (const lot of lots.values()) {
    lot.units = lot.pods.filter(isLive).map((pod) => ({ pod, agent: agentOf.get(pod.metadata.name) }));
    const listed = lot.pods.filter(({ metadata }) => registered.has(metadata.name));
    if (lot.jobs.length > 0) {
      const unlisted = lot.pods.filter((pod) => isSpent(pod) && !registered.has(pod.metadata.name));
      lot.duds = dudsAmong(unlisted, listed, readAt);
      sortJobs(lot, { unlisted, readAt, now });
    }
    lot.size = lot.deployment ? (lot.deployment.spec?.replicas ?? 0) : lot.units.length;
    // After a scale-down, the Pods that are about to go must not be counted on.
    lot.serving = Math.min(lot.size, lot.units.filter(({ agent }) => agent).length);
    lot.busy = Math.min(lot.size, lot.units.filter(({ agent }) => agent?.status === 'busy').length);
    lot.silent = lot.units.filter(({ pod, agent }) => !agent && silent.has(pod?.metadata.name ?? '')).length;
    lot.seen = listed.length > 0;
    lot.trouble = troubleIn({ ...lot, units: lot.units.filter((unit) => !hasSignedOff(unit)) }, now, readAt);
    const token = tokenOf(lot.pods[0]);
    if (earlierPools?.has(token)) placeInEarlierPool(lot, earlierPools.get(token), prefix);
  }
  return { lots, pods, census, unread };
}

/** Comes after the counting, so that the busy agents affect only which Pods go. */
function placeInEarlierPool(lot: Lot, reading: AgentReading | undefined, prefix: string): void {
  const busy = new Map(busyIn(reading?.byPrefix.get(prefix) ?? []).map((agent) => [agent.name, agent]));
  lot.earlier = { reading };
  for (const unit of lot.units) unit.agent = busy.get(unit.pod?.metadata.name ?? '');
}

export function jobNameOf({ metadata: { name } }: CachedPod): string {
  return name.slice(0, name.lastIndexOf('-'));
}

/** Gives each Job to its live Pod's unit, makes it a unit if it will get a Pod, or else files it as finished. */
function sortJobs(lot: Lot, { unlisted, readAt, now }: { unlisted: CachedPod[]; readAt: number; now: number }): void {
  const units = new Map(lot.units.flatMap((unit) => (unit.pod ? [[jobNameOf(unit.pod), unit] as const] : [])));
  const started = new Set(lot.pods.map(jobNameOf));
  const backingOff = new Set(unlisted.map(jobNameOf));
  // Its agent either failed or did a short job that still looks as if it waits. Neither calls for a new Job at once.
  const unexplained = new Set(
    unlisted.filter((pod) => spentAt(pod) >= Math.max(readAt, now - READING_PATIENCE_MS)).map(jobNameOf),
  );
  const holdsPlace = (job: Job): boolean => {
    const { metadata, status } = job;
    if (unexplained.has(metadata.name)) return true;
    if (status?.conditions?.some(({ type, status }) => /Complete|Fail/.test(type) && status === 'True')) return false;
    // Kubernetes waits ever longer after a standing Job's failures, which is right only while its agents cannot register.
    if (isStanding(job)) return !status?.failed || backingOff.has(metadata.name);
    return !hasRun(job) && !started.has(metadata.name);
  };
  for (const job of lot.jobs.filter((candidate) => !isDeleting(candidate))) {
    const unit = units.get(job.metadata.name);
    if (unit) unit.job = job;
    else if (holdsPlace(job)) lot.units.push({ job });
    else lot.finished.push(job);
  }
}

/** An exit code says nothing, so a Pod has failed only if its agent stopped early and a later reading does not list it. */
function dudsAmong(unlisted: CachedPod[], listed: CachedPod[], readAt: number): CachedPod[] {
  const lastSuccessAt = Math.max(0, ...listed.map(createdAt));
  return unlisted
    .filter((pod) => !isDeleting(pod) && stoppedEarly(pod) && spentAt(pod) < readAt && createdAt(pod) >= lastSuccessAt)
    .sort((a, b) => spentAt(b) - spentAt(a));
}

function hasRun({ status }: Job): boolean {
  return Boolean(status?.succeeded) || Boolean(status?.failed);
}

function troubleIn({ deployment, pods, units, duds }: Lot, now: number, readAt: number): Trouble | undefined {
  const refusal = deployment?.status?.conditions?.[0]?.message;
  if (refusal) return { reason: 'PodsRefused', message: `its Pods are refused: ${withoutPodNames(refusal)}` };
  if (duds.length > 1) return CRASHING;
  for (const { pod, job, agent } of units) {
    const trouble = pod && !agent ? podTrouble(pod, now, readAt) : undefined;
    if (trouble) return trouble;
    const podless = job && !pod && !hasRun(job) && !pods.some((each) => jobNameOf(each) === job.metadata.name);
    if (podless && now - createdAt(job) > JOB_POD_PATIENCE_MS) {
      return {
        reason: 'PodsRefused',
        message: "its Jobs get no Pods; see the Jobs' events, and the namespace's quota",
      };
    }
  }
  return undefined;
}
