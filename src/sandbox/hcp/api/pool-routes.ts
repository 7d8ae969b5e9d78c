import * as z from 'zod';
import { type Pool, type PoolScope, usesSlot } from '../model/records';
import {
  type Call,
  contains,
  orNotFound,
  page,
  parseBody,
  Refusal,
  type Reply,
  type Resource,
  type Route,
  values,
} from './jsonapi';
import { listedWorkspaces, poolResource, workspaceResource } from './resources';

const references = z.object({ data: z.array(z.object({ id: z.string() })).nullable() }).optional();
const poolBody = z.object({
  data: z.object({
    attributes: z
      .object({
        name: z
          .string()
          .regex(/^[\w-]+$/, 'Name can only contain letters, numbers, - and _')
          .optional(),
        'organization-scoped': z.boolean().optional(),
      })
      .default({}),
    relationships: z
      .object({ 'allowed-workspaces': references, 'allowed-projects': references, 'excluded-workspaces': references })
      .default({}),
  }),
});

export const poolRoutes: Route[] = [
  {
    method: 'GET',
    path: '/organizations/:org/agent-pools',
    area: 'pools',
    list: true,
    includes: ['workspaces'],
    handle: listPools,
  },
  { method: 'POST', path: '/organizations/:org/agent-pools', area: 'pools', handle: createPool },
  {
    method: 'GET',
    path: '/agent-pools/:id',
    area: 'pools',
    includes: ['workspaces'],
    handle: (call) => show(call, poolOf(call)),
  },
  { method: 'PATCH', path: '/agent-pools/:id', area: 'pools', handle: updatePool },
  { method: 'DELETE', path: '/agent-pools/:id', area: 'pools', handle: deletePool },
];

export function poolOf({ directory, id }: Call): Pool {
  return orNotFound(directory.pools.get(id));
}

function listPools(call: Call): Reply {
  const { directory, query } = call;
  const workspace = query.get('filter[allowed_workspaces][name]');
  const project = query.get('filter[allowed_projects][name]');
  const allows = (pool: Pool, ids: string[], id = ''): boolean => pool.organizationScoped || ids.includes(id);
  const pools = [...directory.pools.values()].filter(
    (pool) =>
      contains(pool.name, query.get('q')) &&
      (!workspace || allows(pool, pool.allowedWorkspaceIds, directory.workspaces.get(workspace)?.id)) &&
      (!project || allows(pool, pool.allowedProjectIds, directory.projects.get(project)?.id)),
  );
  const sort = query.get('sort');
  if (sort?.endsWith('name')) pools.sort((a, b) => a.name.localeCompare(b.name));
  if (sort?.startsWith('-')) pools.reverse();
  return page(call, pools, {
    render: (pool) => poolResource(call, pool),
    include: (shown) => includedWorkspaces(call, shown),
    sorted: sort !== null,
  });
}

function createPool(call: Call): Reply {
  const { name, scope } = readSettings(call);
  if (name === undefined) throw new Refusal(422, "Name can't be blank");
  return { ...show(call, call.directory.addPool(name, scope, call.caller)), status: 201 };
}

function updatePool(call: Call): Reply {
  const pool = poolOf(call);
  const { name = pool.name, scope } = readSettings(call, pool);
  if (call.world.switches.patchOmitted === 'reset') pool.organizationScoped = true;
  Object.assign(pool, scope);
  call.directory.renamePool(pool, name);
  return show(call, pool);
}

function deletePool(call: Call): Reply {
  const pool = poolOf(call);
  const { inUseStatus, liveAgentsBlock } = call.world.switches.poolDelete;
  if (call.directory.workspacesOf(pool).length > 0) {
    throw new Refusal(inUseStatus, 'Agent pool is still being used by workspaces');
  }
  if (liveAgentsBlock && call.registry.recordsOf(pool).some(usesSlot)) {
    throw new Refusal(inUseStatus, 'Agent pool still has agents');
  }
  call.directory.deletePool(pool, call.caller);
  return { status: 204 };
}

function show(call: Call, pool: Pool): Reply {
  return { status: 200, document: { data: poolResource(call, pool), included: includedWorkspaces(call, [pool]) } };
}

function includedWorkspaces(call: Call, pools: Pool[]): Resource[] | undefined {
  if (!values(call, 'include')) return undefined;
  return pools.flatMap((pool) => listedWorkspaces(call, pool)).map((workspace) => workspaceResource(call, workspace));
}

/** Validates a write in full, so that a refused one changes nothing. */
function readSettings(call: Call, self?: Pool): { name: string | undefined; scope: Partial<PoolScope> } {
  const { directory, world } = call;
  const { attributes, relationships } = parseBody(call, poolBody).data;
  const { name } = attributes;
  const { caseSensitive, conflictStatus, conflictDetail } = world.switches.poolNames;
  const fold = (text?: string): string | undefined => (caseSensitive ? text : text?.toLowerCase());
  if ([...directory.pools.values()].some((pool) => pool !== self && fold(pool.name) === fold(name))) {
    throw new Refusal(conflictStatus, conflictDetail);
  }

  const projectIds = new Set([...directory.projects.values()].map(({ id }) => id));
  const idsOf = (field: keyof typeof relationships, known: { has(id: string): boolean }): string[] | undefined => {
    const ids = relationships[field]?.data?.map(({ id }) => id);
    const unknown = ids?.find((id) => !known.has(id));
    if (unknown !== undefined) throw new Refusal(422, `${field}: ${unknown} was not found`);
    return ids;
  };
  const scope = {
    organizationScoped: attributes['organization-scoped'],
    allowedWorkspaceIds: idsOf('allowed-workspaces', directory.workspacesById),
    ...(!world.switches.oldTfe && {
      allowedProjectIds: idsOf('allowed-projects', projectIds),
      excludedWorkspaceIds: idsOf('excluded-workspaces', directory.workspacesById),
    }),
  };
  return { name, scope: Object.fromEntries(Object.entries(scope).filter(([, value]) => value !== undefined)) };
}
