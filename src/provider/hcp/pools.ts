import * as z from 'zod';
import type { Lane } from './budget';
import { apiPath, type HcpClient } from './client';
import { failedTo, isRefusal, notVisible } from './errors';

export const SCOPE_LISTS = {
  allowedWorkspaces: { relationship: 'allowed-workspaces', type: 'workspaces' },
  excludedWorkspaces: { relationship: 'excluded-workspaces', type: 'workspaces' },
  allowedProjects: { relationship: 'allowed-projects', type: 'projects' },
} as const;
export type ScopeList = keyof typeof SCOPE_LISTS;

/** What can be written. A list that is undefined is left alone, or is unknown to this server. */
export type PoolSettings = { name: string; organizationScoped?: boolean } & Partial<Record<ScopeList, string[]>>;

const ids = z
  .object({ data: z.array(z.object({ id: z.string() })).nullish() })
  .transform(({ data }) => data?.map(({ id }) => id))
  .optional();

const pool = z
  .object({
    id: z.string(),
    attributes: z.object({
      name: z.string(),
      'organization-scoped': z.boolean().nullish(),
      'agent-count': z.int().nullish(),
      'created-at': z.string().nullish(),
    }),
    relationships: z
      .object({
        organization: z.object({ data: z.object({ id: z.string() }).nullish() }).optional(),
        workspaces: ids,
        'allowed-workspaces': ids,
        'excluded-workspaces': ids,
        'allowed-projects': ids,
      })
      .optional(),
  })
  .transform(({ id, attributes, relationships = {} }) => ({
    id,
    name: attributes.name,
    organization: relationships.organization?.data?.id,
    organizationScoped: attributes['organization-scoped'] ?? undefined,
    /** Its agents that use a licence slot. */
    agentCount: attributes['agent-count'] ?? 0,
    createdAt: Date.parse(attributes['created-at'] ?? ''),
    workspaces: relationships.workspaces ?? [],
    allowedWorkspaces: relationships['allowed-workspaces'],
    excludedWorkspaces: relationships['excluded-workspaces'],
    allowedProjects: relationships['allowed-projects'],
  }));
export type Pool = z.output<typeof pool>;

const onePool = z.object({ data: pool }).transform(({ data }) => data);

/** The agent pools of one organization. */
export class Pools {
  readonly #collection: string;

  constructor(
    private readonly client: HcpClient,
    private readonly organization: string,
  ) {
    this.#collection = apiPath`/organizations/${organization}/agent-pools`;
  }

  /** Undefined only when the organization's list agrees with the 404. */
  async get(id: string, lane?: Lane): Promise<Pool | undefined> {
    const found =
      (await this.client
        .request('GET', apiPath`/agent-pools/${id}`, onePool, { lane })
        .catch(notVisible)
        .catch(failedTo(`read agent pool "${id}"`))) ?? (await this.list()).find((listed) => listed.id === id);
    if (found?.organization && found.organization.toLowerCase() !== this.organization.toLowerCase()) {
      throw new Error(`agent pool "${id}" is not in organization "${this.organization}"`);
    }
    return found;
  }

  /** The server's search also finds names that merely contain this one. */
  async findByName(name: string): Promise<Pool | undefined> {
    return (await this.list(name)).find((candidate) => candidate.name === name);
  }

  /** Small pages, because each pool brings the IDs of all its workspaces. */
  list(nameContains?: string): Promise<Pool[]> {
    return this.client
      .listWhole(this.#collection, pool, { query: { q: nameContains, 'page[size]': '20' } })
      .catch(failedTo(`list the agent pools of organization "${this.organization}"`));
  }

  create(settings: PoolSettings): Promise<Pool> {
    return this.client.request('POST', this.#collection, onePool, { body: document(settings) });
  }

  update(id: string, settings: PoolSettings): Promise<Pool> {
    return this.client.request('PATCH', apiPath`/agent-pools/${id}`, onePool, { body: document(settings, id) });
  }

  async delete(id: string): Promise<void> {
    await this.client.request('DELETE', apiPath`/agent-pools/${id}`, z.unknown());
  }

  /**
   * Throws unless the API token may manage pools. A narrower token can see empty lists, which look just like absence.
   * Asking for a pool with no name makes nothing, and is refused as invalid only to those who could have made one.
   */
  async provePermission(): Promise<void> {
    await this.create({ name: '' }).catch((cause: unknown) => {
      if (!isRefusal(cause, 400, 422)) throw new Error('cannot tell whether it is gone or hidden', { cause });
    });
  }
}

function document(settings: PoolSettings, id?: string): object {
  const relationships = Object.entries(SCOPE_LISTS).flatMap(([list, { relationship, type }]) => {
    const members = settings[list as ScopeList];
    return members ? [[relationship, { data: members.map((member) => ({ id: member, type })) }] as const] : [];
  });
  const attributes = { name: settings.name, 'organization-scoped': settings.organizationScoped };
  return { data: { id, type: 'agent-pools', attributes, relationships: Object.fromEntries(relationships) } };
}
