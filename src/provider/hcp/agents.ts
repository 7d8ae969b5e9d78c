import * as z from 'zod';
import { apiPath, type HcpClient } from './client';
import { isRefusal } from './errors';

/** Dead agents stay listed, so a list takes only those that pinged lately. The slowest heartbeat is two minutes. */
export const LIVE_WINDOW_MS = 180_000;
/** Long enough to include every `unknown` agent. */
export const SLOT_WINDOW_MS = 1_200_000;

export interface Agent {
  id: string;
  name: string;
  status: string;
  /** By our clock. */
  lastPingAt: number;
}

const record = z.object({
  id: z.string(),
  attributes: z.object({ name: z.string().nullish(), status: z.string(), 'last-ping-at': z.string().nullish() }),
});

/** Idle or busy. A dead agent still says so for minutes. */
export function isActive({ status }: Agent): boolean {
  return status === 'idle' || status === 'busy';
}

export function usesSlot(agent: Agent): boolean {
  return isActive(agent) || agent.status === 'unknown';
}

export class Agents {
  constructor(private readonly client: HcpClient) {}

  async list(poolId: string, windowMs: number): Promise<{ agents: Agent[]; complete: boolean }> {
    const since = new Date(Date.now() + this.client.clockOffsetMs - windowMs).toISOString();
    // Oldest first, so that new agents do not shift the pages.
    const { items, complete } = await this.client.list(apiPath`/agent-pools/${poolId}/agents`, record, {
      query: { 'filter[last-ping-since]': since, sort: 'created-at' },
      lane: 'scaling',
    });
    const agents = items.map(({ id, attributes: { name, status, 'last-ping-at': ping } }) => ({
      id,
      name: name ?? id,
      status,
      lastPingAt: ping ? Date.parse(ping) - this.client.clockOffsetMs : Date.now(),
    }));
    return { agents, complete };
  }

  /** Frees a dead agent's licence slot. The server refuses with 412 if the agent has come back. */
  async forget(id: string): Promise<void> {
    await this.client.request('DELETE', apiPath`/agents/${id}`, z.unknown()).catch((error: unknown) => {
      if (!isRefusal(error, 404, 412)) throw error;
    });
  }
}
