import { REVOKE } from '../../apis/names';
import { prefixOfAgent } from '../../src/provider/deployment/names';
import { markIn } from '../../src/provider/token/description';
import { eventually } from '../../src/sandbox/clusters/wait';
import type { Handle } from '../../src/sandbox/handle';
import type { AgentToken } from '../../src/sandbox/hcp/model/records';
import type { Scenario } from '../../src/sandbox/scenario';
import { CLUSTERS, POOL } from './changes';

const PATIENCE = { timeoutMs: 180_000 };

/** Waits until each cluster has exactly one token, and returns one on which an agent runs. */
export function settledToken({ hcp }: Scenario): Promise<AgentToken> {
  return eventually(() => {
    const tokens = hcp.tokens();
    const clusters = new Set(tokens.map(({ description }) => markIn(description)?.text));
    const settled = tokens.length === CLUSTERS.length && clusters.size === CLUSTERS.length;
    return settled && (hcp.liveAgents()[0]?.record?.token ?? false);
  }, PATIENCE);
}

/** Rotates during an apply, and times from the end of that apply, and so of its Pod, to the old token's revocation. */
export async function timeRetirement(scenario: Scenario, rotate: () => Promise<unknown>): Promise<number> {
  const { hcp } = scenario;
  await settledToken(scenario);
  const run = hcp.queueRun({ pool: POOL, hold: 'apply' });
  const agent = await eventually(
    () => hcp.liveAgents().find(({ job }) => job?.run === run && job.kind === 'apply') ?? false,
    PATIENCE,
  );
  const [share, rotatedAt] = [prefixOfAgent(agent.name ?? ''), Date.now()];
  await rotate();
  // A Deployment's agent is told to stop. A Job's is left alone, so there we wait for the new token to prove itself.
  const succeeded = (): boolean =>
    hcp.agents().some(({ name = '', token }) => token.createdAt > rotatedAt && prefixOfAgent(name) === share);
  await eventually(() => (agent.single ? succeeded() : agent.draining), PATIENCE);
  const endedAt = Date.now();
  hcp.finishRun(run);
  return (await eventually(() => agent.record?.token.revokedAt ?? false, PATIENCE)) - endedAt;
}

/** Times from writing the annotation on the claim to the token's revocation. */
export async function timeRevoke(scenario: Scenario, fleet: Handle): Promise<number> {
  const token = await settledToken(scenario);
  scenario.monitor.excuseToken(token.id);
  const askedAt = Date.now();
  await fleet.annotate({ [REVOKE]: token.id });
  return (await eventually(() => token.revokedAt ?? false, PATIENCE)) - askedAt;
}
