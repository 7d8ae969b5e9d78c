import type { Organization } from '../hcp/organization';
import { LABEL } from '../marks';
import { podsStillRunning } from './secrets';
import type { Site } from './site';

/** An agent that was killed stays `unknown` for minutes, holding a licence slot that its replacement may need. */
export async function forgetDeadAgents(site: Site, hcp: Organization): Promise<void> {
  const { target, prefix } = site;
  const agents = site.feed?.agents?.byPrefix.get(prefix) ?? [];
  const unknown = (target ? site.stock().census.gone : agents).filter(({ status }) => status === 'unknown');
  const dead = unknown.filter(({ id }) => !site.forgotten.has(id));
  site.forgotten = new Set(unknown.map(({ id }) => id));
  if (dead.length === 0) return;
  try {
    const running = target ? await podsStillRunning(target, { [LABEL.share]: prefix }) : [];
    // A Pod that we know of has restarted its container. One that only the API server knows of proves nothing.
    const unseen = new Set(running.map(({ metadata }) => metadata.name).filter((name) => !site.stock().pods.has(name)));
    await Promise.all(dead.filter(({ name }) => !unseen.has(name)).map(({ id }) => hcp.agents.forget(id)));
  } catch (error) {
    site.forgotten.clear();
    throw error;
  }
}
