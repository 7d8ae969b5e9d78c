import * as z from 'zod';
import { type AgentRecord, type AgentToken, usesSlot } from '../model/records';
import { type Call, orNotFound, page, parseBody, Refusal, type Reply, type Route } from './jsonapi';
import { poolOf } from './pool-routes';
import { agentResource, tokenResource } from './resources';

// The body's `type` goes unchecked, because HashiCorp's own client sends "agent-tokens".
const tokenBody = z.object({ data: z.object({ attributes: z.object({ description: z.string().min(1) }) }) });

/** Agents and their tokens. */
export const agentRoutes: Route[] = [
  {
    method: 'GET',
    path: '/agent-pools/:id/authentication-tokens',
    area: 'tokens',
    list: true,
    handle: (call) => page(call, call.directory.tokensOf(poolOf(call)), { render: (token) => tokenResource(token) }),
  },
  { method: 'POST', path: '/agent-pools/:id/authentication-tokens', area: 'tokens', handle: createToken },
  {
    method: 'GET',
    path: '/authentication-tokens/:id',
    area: 'tokens',
    handle: (call) => ({ status: 200, document: { data: tokenResource(tokenOf(call)) } }),
  },
  { method: 'DELETE', path: '/authentication-tokens/:id', area: 'tokens', handle: deleteToken },
  { method: 'GET', path: '/agent-pools/:id/agents', area: 'agents', list: true, handle: listAgents },
  {
    method: 'GET',
    path: '/agents/:id',
    area: 'agents',
    handle: (call) => ({ status: 200, document: { data: agentResource(call, agentOf(call)) } }),
  },
  { method: 'DELETE', path: '/agents/:id', area: 'agents', handle: deleteAgent },
];

function tokenOf({ directory, id }: Call): AgentToken {
  const token = directory.tokens.get(id);
  return orNotFound(token?.revokedAt === undefined && token);
}

function createToken(call: Call): Reply {
  const pool = poolOf(call);
  const { description } = parseBody(call, tokenBody).data.attributes;
  const taken = call.directory.tokensOf(pool).some((token) => token.description === description);
  if (taken && !call.world.switches.tokenRecords.duplicateDescriptions) {
    throw new Refusal(422, 'Description has already been taken');
  }
  const token = call.directory.addToken(pool, description, call.caller);
  return { status: 201, document: { data: tokenResource(token, token.secret) } };
}

function deleteToken(call: Call): Reply {
  call.directory.revokeToken(tokenOf(call), call.caller);
  return { status: 204 };
}

function isListed({ world }: Call, record: AgentRecord): boolean {
  return usesSlot(record) || !world.switches.agentRecords.purgeDead;
}

function agentOf(call: Call): AgentRecord {
  const record = call.registry.records.get(call.id);
  return orNotFound(record && isListed(call, record) && record);
}

function listAgents(call: Call): Reply {
  const { agentRecords, oldTfe } = call.world.switches;
  const filter = agentRecords.pingFilter === 'ignored' ? null : call.query.get('filter[last-ping-since]');
  const since = filter === null ? 0 : Date.parse(filter) + (agentRecords.pingFilter === 'exclusive' ? 1 : 0);
  if (Number.isNaN(since)) throw new Refusal(400, 'filter[last-ping-since] is not an ISO 8601 time');
  const records = call.registry
    .recordsOf(poolOf(call))
    .filter((record) => isListed(call, record) && record.lastPingAt >= since);
  const sort = oldTfe ? null : call.query.get('sort');
  if (sort === '-created-at') records.reverse();
  return page(call, records, { render: (record) => agentResource(call, record), sorted: sort !== null });
}

function deleteAgent(call: Call): Reply {
  const record = agentOf(call);
  if (record.status === 'idle' || record.status === 'busy') {
    throw new Refusal(412, `Agent with status '${record.status}' may not be deleted`);
  }
  call.registry.deleteRecord(record, call.caller);
  return { status: 204 };
}
