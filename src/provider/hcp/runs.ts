import * as z from 'zod';
import { apiPath, type HcpClient, PAGE_SIZE, pagination } from './client';
import { isRefusal } from './errors';

export const APPLY_STATUSES = ['apply_queued', 'queuing_apply', 'confirmed', 'pre_apply_completed'];
/** Runs that wait for an agent, or will within moments. */
export const WAITING_STATUSES = [
  'plan_queued',
  'queuing',
  'fetching',
  'fetching_completed',
  'pre_plan_completed',
  ...APPLY_STATUSES,
];
/** A run in this status may hide a policy job, which waits for an agent but is in no list. */
export const POLICY_STATUS = 'post_plan_running';

const WANTED = [...WAITING_STATUSES, POLICY_STATUS];
const OLD_OPERATIONS = ['plan_only', 'plan_and_apply', 'refresh_only', 'destroy', 'empty_apply'];

/**
 * From narrowest to widest. An older server may refuse or ignore a value that it does not know, and then we ask for more
 * and sift it ourselves. Operations are named because a server may otherwise hide plan-only runs.
 */
const FILTERS: Record<string, string>[] = [
  { 'filter[status]': WANTED.join(), 'filter[operation]': [...OLD_OPERATIONS, 'save_plan', 'action_only'].join() },
  { 'filter[status_group]': 'non_final', 'filter[operation]': [...OLD_OPERATIONS, 'save_plan'].join() },
  { 'filter[status_group]': 'non_final' },
];

export interface QueuedRun {
  id: string;
  status: string;
  workspaceId: string;
  /** These two come only with `withWorkspaces`, and a workspace that inherits its pool may not name it. */
  workspaceName?: string;
  poolId?: string;
}

const link = z.object({ data: z.object({ id: z.string() }).nullish() }).optional();
const runPage = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      attributes: z.object({ status: z.string() }),
      relationships: z.object({ workspace: link, plan: link, apply: link }).optional(),
    }),
  ),
  included: z
    .array(
      z.object({
        id: z.string(),
        attributes: z
          .object({
            name: z.string().nullish(),
            'execution-details': z.object({ 'agent-name': z.string().nullish() }).nullish(),
          })
          .optional(),
        relationships: z.object({ 'agent-pool': link }).optional(),
      }),
    )
    .nullish(),
  meta: pagination,
});

/** The organization's run list, which has a rate limit of its own. */
export class Runs {
  #filter = 0;

  constructor(
    private readonly client: HcpClient,
    private readonly organization: string,
  ) {}

  /** One page of the runs that wait in these pools. */
  async waiting(
    poolNames: string[],
    { page, withWorkspaces }: { page: number; withWorkspaces: boolean },
  ): Promise<{ runs: QueuedRun[]; more: boolean }> {
    const query = { ...FILTERS[this.#filter], include: withWorkspaces ? 'workspace' : undefined };
    const { data, included, meta } = await this.#page(poolNames, page, query).catch((error: unknown) => {
      if (isRefusal(error, 400, 422)) this.#filter = (this.#filter + 1) % FILTERS.length;
      throw error;
    });
    const wanted = data.filter(({ attributes }) => WANTED.includes(attributes.status));
    const more = Boolean(meta?.pagination?.['next-page']);
    if (this.#filter === 0 && wanted.length < data.length && more) {
      this.#filter = 1;
      throw new Error('the server ignored the status filter');
    }
    const workspaces = new Map(included?.map((workspace) => [workspace.id, workspace]));
    const runs = wanted.map(({ id, attributes, relationships }) => {
      const workspaceId = relationships?.workspace?.data?.id ?? '';
      const workspace = workspaces.get(workspaceId);
      const workspaceName = workspace?.attributes?.name ?? undefined;
      const poolId = workspace?.relationships?.['agent-pool']?.data?.id;
      return { id, status: attributes.status, workspaceId, workspaceName, poolId };
    });
    return { runs, more };
  }

  /** The IDs of the pool's newest running runs, by the name of the agent that has each. */
  async byAgentName(poolName: string): Promise<Map<string, string>> {
    const query = { 'filter[status]': 'planning,applying', include: 'plan,apply' };
    const { data, included } = await this.#page([poolName], 1, query);
    const agents = new Map(
      included?.map(({ id, attributes }) => [id, attributes?.['execution-details']?.['agent-name']]),
    );
    return new Map(
      data.flatMap(({ id, attributes, relationships }) => {
        const job = attributes.status === 'applying' ? relationships?.apply : relationships?.plan;
        const agent = agents.get(job?.data?.id ?? '');
        return agent ? [[agent, id] as const] : [];
      }),
    );
  }

  #page(
    poolNames: string[],
    page: number,
    query: Record<string, string | undefined>,
  ): Promise<z.output<typeof runPage>> {
    return this.client.request('GET', apiPath`/organizations/${this.organization}/runs`, runPage, {
      query: {
        ...query,
        'filter[agent_pool_names]': poolNames.join(),
        'page[size]': String(PAGE_SIZE),
        'page[number]': String(page),
      },
      lane: 'scaling',
      runList: true,
    });
  }
}
