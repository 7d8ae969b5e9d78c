import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient, Selection } from '../../provider/kube/client';
import { Informer } from '../../provider/kube/informer';
import type { ResourceType } from '../../provider/kube/objects';
import { type Fleet, summarizeAll } from './fleet';

/** A burst of changes makes one frame. */
const FRAME_MS = 200;

export interface Frame {
  fleets: Fleet[];
  /** Why the fleets may be out of date. */
  error?: unknown;
}

/** Yields the fleets at once, and again after each change. It reconnects for as long as it is read. */
export async function* watchFleets(
  client: KubeClient,
  types: ResourceType[],
  selection: Selection,
): AsyncGenerator<Frame> {
  let changed = true;
  const onChange = (): void => void (changed = true);
  const informers = types.map((type) => new Informer(client, type, { ...selection, onChange, onState: onChange }));
  try {
    await Promise.all(informers.map(({ attempted }) => attempted));
    for (; ; await sleep(FRAME_MS)) {
      if (!changed) continue;
      changed = false;
      const fleets = summarizeAll(informers.flatMap((informer) => informer.all()));
      yield { fleets, error: informers.map(({ error }) => error).find(Boolean) };
    }
  } finally {
    for (const informer of informers) informer.stop();
  }
}
