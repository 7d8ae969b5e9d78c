import { messageOf } from '../../observability/errors';
import { hasStatus } from '../kube/client';
import { ensureDeployment, resizeDeployment } from './deployments';
import type { Goal } from './goal';
import { clearFinished, planJobs, startJobs, stopJobs } from './jobs';
import { withoutPodNames } from './pods';
import { ensureBudget, markPods } from './protection';
import type { Revision } from './revision';
import { ensureAnchor, ensureSecrets, releaseSecrets } from './secrets';
import type { Site } from './site';
import { nextStep } from './step';
import { emptyLot, type Lot, type Stock } from './stock';
import { inParallel, type Writer } from './writer';

/** How one revision should change. */
interface Resizing {
  lot: Lot;
  /** Without it, what exists can still be scaled and stopped, but nothing can be made. */
  revision: Revision | undefined;
  size: number;
  standing: number;
}

/** Brings one share's objects a step closer to its goal. With nothing to change, it makes no request. */
export async function converge(
  site: Site,
  writer: Writer,
  goal: Goal,
  { retryRefused }: { retryRefused: boolean },
): Promise<void> {
  const { wanted, fallback, protection, standing } = goal;
  const kept = new Map([wanted, fallback].map((revision) => [revision.name, revision]));
  await ensureAnchor(writer, fallback);
  for (const revision of kept.values()) await ensureSecrets(writer, revision, goal.tokens);
  if (site.refusal && !kept.has(site.refusal.revision)) site.refusal = undefined;

  const stock = site.stock();
  const reading = site.feed?.agents;
  const refused = site.refusal?.revision;
  const lots = [...new Set([...kept.keys(), ...stock.lots.keys()])].map(
    (name) => stock.lots.get(name) ?? emptyLot(name),
  );
  const { sizes, promote, needsReading } = nextStep(goal, { lots, reading, refused, now: Date.now() });
  if (needsReading) site.feed?.hurry();
  // Saved first: the canary of an empty share goes in this same step, and with it the proof.
  if (promote) await ensureAnchor(writer, wanted);

  const resizings = lots.map((lot) => ({
    lot,
    revision: lot.revision === refused && !retryRefused ? undefined : kept.get(lot.revision),
    size: sizes.get(lot.revision) ?? 0,
    standing,
  }));
  await inParallel([
    ...resizings.map((resizing) => () => resizeUnlessRefused(site, writer, resizing)),
    () => ensureBudget(writer, protection),
    async () => reading && markPods(writer, stock, protection, reading.complete),
  ]);
  await tidy(writer, stock, kept, reading?.at ?? 0);
}

/** A workload that the cluster refuses is remembered and not thrown, so that the other revisions are still looked after. */
async function resizeUnlessRefused(site: Site, writer: Writer, resizing: Resizing): Promise<void> {
  const { revision } = resizing;
  try {
    await resize(site, writer, resizing);
    if (revision && site.refusal?.revision === revision.name) site.refusal = undefined;
  } catch (error) {
    if (!revision || !hasStatus(error, 400, 403, 422)) throw error;
    const message = `the cluster refuses its workload: ${withoutPodNames(messageOf(error))}`;
    site.refusal = { revision: revision.name, reason: 'WorkloadRefused', message };
  }
}

async function resize(site: Site, writer: Writer, { lot, revision, size, standing }: Resizing): Promise<void> {
  const deployment = revision?.mode === 'Deployment' ? await ensureDeployment(writer, revision, size) : lot.deployment;
  if (deployment) {
    const { uid = '', name } = deployment.metadata;
    const found = deployment.spec?.replicas;
    const tampered = (site.replicas.get(uid) ?? found) !== found;
    await resizeDeployment(writer, deployment, lot, size);
    site.replicas.set(uid, size);
    if (tampered && size !== found)
      writer.repaired(`Restored the replicas of Deployment "${name}", which someone had changed`);
    return;
  }
  const { start, stop } = planJobs(lot, { size, standing: revision ? standing : 0 }, Date.now());
  await stopJobs(writer, stop);
  if (revision) await startJobs(writer, revision, start);
}

async function tidy(writer: Writer, stock: Stock, kept: Map<string, Revision>, readAt: number): Promise<void> {
  for (const lot of stock.lots.values()) {
    const outdated = !kept.has(lot.revision);
    await clearFinished(writer, outdated ? { ...lot, duds: [] } : lot, readAt);
    if (outdated && lot.deployment && lot.size === 0) await writer.delete(writer.target.deployments, lot.deployment);
  }
  await releaseSecrets(writer, stock, [...kept.values()]);
}
