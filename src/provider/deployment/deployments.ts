import { DELETION_COST } from '../clusters/cached';
import { absentAs } from '../kube/client';
import { type Deployment, isDeleting, pods } from '../kube/objects';
import { ANNOTATION, LABEL } from '../marks';
import { podTemplateOf, type Revision, revisionLabels } from './revision';
import type { Lot, Unit } from './stock';
import { inParallel, pointerTo, type Writer } from './writer';

const GO_FIRST = '-2147483647';
/** We never roll a Deployment. Should someone else edit one, no agent goes before its replacement runs. */
const STRATEGY = { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };

/** Lowest goes first: Pods with no agent, then idle agents, then busy ones. */
export function worth({ pod, agent }: Unit): number {
  if (agent) return agent.status === 'busy' ? 3 : 2;
  return pod?.status?.phase === 'Running' ? 1 : 0;
}

/** Makes the revision's Deployment, and undoes edits to it. */
export async function ensureDeployment(writer: Writer, revision: Revision, replicas: number): Promise<Deployment> {
  const { prefix, target } = writer;
  const name = `${prefix}-${revision.name}`;
  let deployment = await writer.ensure(target.deployments, name, () => ({
    metadata: { labels: revisionLabels(prefix, revision) },
    spec: {
      replicas,
      revisionHistoryLimit: 1,
      strategy: STRATEGY,
      selector: { matchLabels: { [LABEL.share]: prefix, [LABEL.revision]: revision.name } },
      template: podTemplateOf(prefix, revision),
    },
  }));
  // The API server and webhooks complete what we send, so edits show only against a hash of what they made of it.
  const recorded = deployment.metadata.annotations?.[ANNOTATION.fingerprint];
  if (recorded === deployment.fingerprint || isDeleting(deployment)) return deployment;
  if (recorded) {
    const template = podTemplateOf(prefix, revision);
    const edited = deployment.fingerprint;
    deployment = await writer.set(target.deployments, deployment, {
      '/spec/template': template,
      '/spec/strategy': STRATEGY,
      '/spec/paused': false,
    });
    if (deployment.fingerprint !== edited)
      writer.repaired(`Restored the Pod template of Deployment "${name}", which someone had edited`);
  }
  return writer.set(target.deployments, deployment, { [pointerTo(ANNOTATION.fingerprint)]: deployment.fingerprint });
}

export async function resizeDeployment(
  writer: Writer,
  deployment: Deployment,
  { units }: Lot,
  size: number,
): Promise<void> {
  if (deployment.spec?.replicas === size) return;
  if (size > 0 && size < units.length) {
    const marked = ({ pod }: Unit): boolean => pod?.metadata.annotations?.[DELETION_COST] === GO_FIRST;
    const ranked = units.toSorted((a, b) => worth(a) - worth(b) || Number(marked(b)) - Number(marked(a)));
    await inParallel(
      ranked.flatMap((unit, rank) => {
        const { pod } = unit;
        const goes = rank < units.length - size;
        if (!pod || goes === marked(unit)) return [];
        const patch = { metadata: { annotations: { [DELETION_COST]: goes ? GO_FIRST : null } } };
        return () => writer.target.client.patch(pods, pod.metadata, patch).catch(absentAs(undefined));
      }),
    );
  }
  await writer.set(writer.target.deployments, deployment, { '/spec/replicas': size });
}
