import { type Agent, type Agents, SLOT_WINDOW_MS } from '../hcp/agents';
import { LABEL } from '../marks';
import { busyIn } from '../scaling/census';
import { tokenLabel } from './names';
import { isLive } from './pods';
import type { Site } from './site';

/**
 * After a move to another pool, the feed no longer shows the old agents. That matters only for those that a stop signal
 * could kill, so their pools are read for as long as such a Pod runs. Returns whether the site now knows which are busy.
 */
export async function readEarlierPools(site: Site, revoked: Set<string>, agents: Agents): Promise<boolean> {
  const { pods, unread } = site.stock();
  const atRisk = [...unread].flatMap((name) => pods.get(name) ?? []).filter((pod) => pod.fragile && isLive(pod));
  if (atRisk.length === 0) return true;

  const labels = new Set(atRisk.map(({ metadata }) => metadata.labels?.[LABEL.token]));
  const tokens = site.earlierTokens.filter(({ id }) => labels.has(tokenLabel(id)) && !revoked.has(tokenLabel(id)));
  const unknown = { agents: [] as Agent[], complete: false };
  const readings = await Promise.all(
    [...new Set(tokens.map(({ poolId }) => poolId))].map((id) => agents.list(id, SLOT_WINDOW_MS).catch(() => unknown)),
  );
  site.noteBusyElsewhere(busyIn(readings.flatMap((reading) => reading.agents)));
  return readings.every(({ complete }) => complete);
}
