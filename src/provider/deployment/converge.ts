import type { DeploymentParameters } from '../../../apis/agent-deployment';
import { messageOf } from '../../observability/errors';
import { hasStatus } from '../kube/client';
import type { Informer } from '../kube/informer';
import type { KubeObject } from '../kube/objects';
import { LABEL } from '../marks';
import type { Assignment } from '../scaling/members';
import { ensureDeployment, resizeDeployment } from './deployments';
import { clearFinished, planJobs, startJobs, stopJobs } from './jobs';
import { anchorName } from './names';
import { createdAt, withoutPodNames } from './pods';
import { ensureBudget, markPods } from './protection';
import type { Revision } from './revision';
import { planRollout, type Standing } from './rollout';
import { ensureAnchor, ensureSecrets, type HeldToken, podsStillRunning, releaseSecrets } from './secrets';
import type { Site } from './site';
import { emptyLot, type Lot, stamped, type Stock } from './stock';
import { survivesSignal } from './template';
import { inParallel, type Writer } from './writer';

/** Agents are chosen for removal only from a reading this young. */
const VICTIM_READING_MS = 2_000;
/** At the agent limit, a canary that has failed is given another chance after this long. */
const CANARY_RETRY_MS = 600_000;

/** What a share should look like. */
export interface Goal extends Assignment {
  wanted: Revision;
  fallback: Revision;
  retiring: boolean;
  protection: DeploymentParameters['evictionProtection'];
  /** A token's value, while its AgentToken has it. */
  tokenOf: (id: string) => HeldToken | undefined;
  /** The labels of tokens that have been revoked. Their agents are dead, whatever the list says. */
  revoked: Set<string>;
}

/** Brings one share's objects a step closer to its goal. With nothing to change, it makes no request. */
export async function converge(site: Site, writer: Writer, goal: Goal, retryRefused: boolean): Promise<void> {
  const { wanted, fallback, protection } = goal;
  const kept = wanted.name === fallback.name ? [wanted] : [wanted, fallback];
  await ensureAnchor(writer, fallback);
  await restamp(writer);
  for (const revision of kept) await ensureSecrets(writer, revision, goal.tokenOf(revision.tokenId));

  const stock = site.stock();
  const lotOf = (revision: string): Lot => stock.lots.get(revision) ?? emptyLot(revision);
  const names = [...new Set([...kept.map(({ name }) => name), ...stock.lots.keys()])];
  const { sizes, promote } = rolloutFor(site, goal, names.map(lotOf));
  const reading = site.feed?.agents;
  const informed = reading !== undefined && reading.complete && Date.now() - reading.doneAt < VICTIM_READING_MS;

  const resize = async (lot: Lot): Promise<void> => {
    const revision = kept.find(({ name }) => name === lot.revision);
    let size = sizes.get(lot.revision) ?? 0;
    // Emptying a share needs no reading: all its agents go, and each finishes its job.
    const blindly =
      !sizes.has(lot.revision) ||
      (goal.retiring && goal.desired === 0 && survivesSignal((revision ?? fallback).template));
    if (size < lot.size && !informed && !blindly) {
      site.feed?.hurry();
      size = lot.size;
    }
    const refused = site.refusal?.revision === lot.revision && !retryRefused;
    try {
      await resizeLot(site, writer, { lot, revision: refused ? undefined : revision, size, standing: goal.standing });
      if (site.refusal?.revision === lot.revision && !refused) site.refusal = undefined;
    } catch (error) {
      if (!revision || !hasStatus(error, 400, 403, 422)) throw error;
      const message = `the cluster refuses its workload: ${withoutPodNames(messageOf(error))}`;
      site.refusal = { revision: lot.revision, reason: 'WorkloadRefused', message };
    }
  };
  await inParallel([
    ...names.map((name) => () => resize(lotOf(name))),
    () => ensureBudget(writer, protection),
    async () => reading && markPods(writer, stock, protection),
  ]);
  if (promote) await ensureAnchor(writer, wanted);
  await tidy(writer, stock, kept, reading?.at ?? 0);
}

function rolloutFor(site: Site, goal: Goal, lots: Lot[]): ReturnType<typeof planRollout> {
  const { wanted, fallback, revoked, tight } = goal;
  const standing = ({ revision, serving, busy }: Lot): Standing => ({
    revision,
    serving,
    busy,
    // Templates older than the fallback are not kept. Nothing suggests that they differed in this.
    maySignal: survivesSignal((revision === wanted.name ? wanted : fallback).template),
  });
  const isDead = ({ deployment, jobs, pods }: Lot): boolean =>
    revoked.has((deployment ?? jobs[0] ?? pods[0])?.metadata.labels?.[LABEL.token] ?? '');
  const lot = lots.find(({ revision }) => revision === wanted.name) ?? emptyLot(wanted.name);
  const proven = wanted.name === fallback.name;
  const stuckSince = Math.min(...lot.units.flatMap(({ pod, agent }) => (pod && !agent ? createdAt(pod) : [])));
  const rollout = planRollout({
    ...goal,
    wanted: { ...standing(lot), seen: proven || lot.seen, troubled: Boolean(lot.trouble ?? site.refusal) },
    others: lots.filter((other) => other !== lot && !isDead(other)).map(standing),
    fallback: proven ? undefined : fallback.name,
  });
  if (tight && !proven && lot.trouble && Date.now() - stuckSince > CANARY_RETRY_MS)
    rollout.sizes.set(wanted.name, lot.serving);
  return rollout;
}

/** Without `revision`, what exists can still be scaled and stopped, but nothing can be made. */
async function resizeLot(
  site: Site,
  writer: Writer,
  { lot, revision, size, standing }: { lot: Lot; revision: Revision | undefined; size: number; standing: number },
): Promise<void> {
  const deployment = revision?.mode === 'Deployment' ? await ensureDeployment(writer, revision, size) : lot.deployment;
  if (deployment) {
    const { uid = '', name } = deployment.metadata;
    const last = site.replicas.get(uid) ?? deployment.spec?.replicas;
    await resizeDeployment(writer, deployment, lot, size);
    site.replicas.set(uid, size);
    if (last !== deployment.spec?.replicas && size !== deployment.spec?.replicas) {
      writer.repaired(`Restored the replicas of Deployment "${name}", which someone had changed`);
    }
    return;
  }
  const { start, stop } = planJobs(lot, { size, standing: revision ? standing : 0 }, Date.now());
  await stopJobs(writer, stop);
  if (revision) await startJobs(writer, revision, start);
}

async function tidy(writer: Writer, stock: Stock, kept: Revision[], readAt: number): Promise<void> {
  for (const lot of stock.lots.values()) {
    const outdated = !kept.some(({ name }) => name === lot.revision);
    await clearFinished(writer, outdated ? { ...lot, duds: [] } : lot, readAt);
    if (outdated && lot.deployment && lot.size === 0) await writer.delete(writer.target.deployments, lot.deployment);
  }
  await releaseSecrets(writer, stock, kept);
}

/** The anchor comes first, and its stamps decide. The others' are the preconditions of later writes. */
function objectsOf({ target, prefix }: Writer): { informer: Informer<KubeObject>; object: KubeObject }[] {
  const informers = [target.secrets, target.budgets, target.jobs, target.deployments] as Informer<KubeObject>[];
  const isAnchor = ({ object }: { object: KubeObject }): number => Number(object.metadata.name === anchorName(prefix));
  return informers
    .flatMap((informer) => stamped(informer.indexed(prefix)).map((object) => ({ informer, object })))
    .sort((a, b) => isAnchor(b) - isAnchor(a));
}

/** Takes the share's objects from an earlier owner. No Pod template changes, so no agent restarts. */
export async function restamp(writer: Writer): Promise<void> {
  for (const { informer, object } of objectsOf(writer)) {
    if (Object.entries(writer.stamps).every(([key, value]) => object.metadata.annotations?.[key] === value)) continue;
    await writer.patch(informer, object, { metadata: { annotations: writer.stamps } });
  }
}

/** Removes a share that has no Pods left. Returns false if one has appeared after all. */
export async function dismantle(writer: Writer): Promise<boolean> {
  const { target, prefix } = writer;
  const objects = objectsOf(writer).reverse();
  const workloads = objects.filter(({ informer }) => informer.type.kind !== 'Secret');
  for (const { informer, object } of workloads) await writer.delete(informer, object);
  if ((await podsStillRunning(target, { [LABEL.share]: prefix })).length > 0) return false;
  for (const { informer, object } of objects.slice(workloads.length)) await writer.delete(informer, object);
  return true;
}
