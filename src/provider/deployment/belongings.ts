import type { Target } from '../clusters/target';
import type { Informer } from '../kube/informer';
import type { KubeObject } from '../kube/objects';
import { LABEL } from '../marks';
import { anchorName } from './names';
import { podsStillRunning } from './secrets';
import { stamped } from './stock';
import type { Writer } from './writer';

// What concerns a share's objects as a whole: whose they are, handing them over, and removing them.

interface Belonging {
  informer: Informer<KubeObject>;
  object: KubeObject;
}

/** The anchor comes first, and its stamps decide. The others' are the preconditions of later writes. */
export function belongingsOf({ target, prefix }: { target: Target; prefix: string }): Belonging[] {
  const informers = [target.deployments, target.jobs, target.budgets, target.secrets] as Informer<KubeObject>[];
  const isAnchor = ({ object }: Belonging): number => Number(object.metadata.name === anchorName(prefix));
  return informers
    .flatMap((informer) => stamped(informer.indexed(prefix)).map((object) => ({ informer, object })))
    .sort((a, b) => isAnchor(b) - isAnchor(a));
}

/** Takes the share's objects from an earlier owner. No Pod template changes, so no agent restarts. */
export async function restamp(writer: Writer): Promise<void> {
  for (const { informer, object } of belongingsOf(writer)) {
    if (Object.entries(writer.stamps).every(([key, value]) => object.metadata.annotations?.[key] === value)) continue;
    await writer.patch(informer, object, { metadata: { annotations: writer.stamps } });
  }
}

/** Removes a share that has no Pods left, its anchor last. Returns false if a Pod has appeared after all. */
export async function dismantle(writer: Writer): Promise<boolean> {
  const { target, prefix } = writer;
  const all = belongingsOf(writer).reverse();
  const secrets = all.filter(({ informer }) => informer.type.kind === 'Secret');
  for (const { informer, object } of all.filter((each) => !secrets.includes(each)))
    await writer.delete(informer, object);
  if ((await podsStillRunning(target, { [LABEL.share]: prefix })).length > 0) return false;
  for (const { informer, object } of secrets) await writer.delete(informer, object);
  return true;
}
