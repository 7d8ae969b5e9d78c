import * as z from 'zod';
import { apiPath, type HcpClient, PAGE_SIZE, pagination } from './client';
import { isRefusal } from './errors';

const APPLY_STATUSES = ['apply_queued', 'queuing_apply', 'confirmed', 'pre_apply_completed'];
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

/** A server that needed a wider filter may have been upgraded, or may have refused something else. */
const NARROW_AGAIN_MS = 600_000;

export interface QueuedRun {
  id: string;
  status: string;
  phase: 'plan' | 'apply';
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

type RunPage = z.output<typeof runPage>;

function isWanted({ attributes }: RunPage['data'][number]): boolean {
  return WANTED.includes(attributes.status);
}

/** The organization's run list, which has a rate limit of its own. */
export class Runs {
  #filter = 0;
  #widenedAt = 0;

  constructor(
    private readonly client: HcpClient,
    private readonly organization: string,
  ) {}

  /** One page of the runs that wait in these pools. */
  async waiting(
    poolNames: string[],
    { page, withWorkspaces }: { page: number; withWorkspaces: boolean },
  ): Promise<{ runs: QueuedRun[]; more: boolean }> {
    if (page === 1 && Date.now() - this.#widenedAt > NARROW_AGAIN_MS) this.#filter = 0;
    const { data, included, meta } = await this.#filtered(poolNames, page, withWorkspaces ? 'workspace' : undefined);
    const wanted = data.filter(isWanted);
    const workspaces = new Map(included?.map((workspace) => [workspace.id, workspace]));
    const runs = wanted.map(({ id, attributes: { status }, relationships }): QueuedRun => {
      const workspaceId = relationships?.workspace?.data?.id ?? '';
      const workspace = workspaces.get(workspaceId);
      const workspaceName = workspace?.attributes?.name ?? undefined;
      const poolId = workspace?.relationships?.['agent-pool']?.data?.id;
      return {
        id,
        status,
        phase: APPLY_STATUSES.includes(status) ? 'apply' : 'plan',
        workspaceId,
        workspaceName,
        poolId,
      };
    });
    return { runs, more: Boolean(meta?.pagination?.['next-page']) };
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

  /** Asks with the narrowest filter that the server honours. If it refuses them all, the filter was not the cause. */
  async #filtered(poolNames: string[], page: number, include: string | undefined): Promise<RunPage> {
    for (;;) {
      try {
        const answer = await this.#page(poolNames, page, { ...FILTERS[this.#filter], include });
        const ignored = this.#filter === 0 && answer.meta?.pagination?.['next-page'] && !answer.data.every(isWanted);
        if (!ignored) return answer;
      } catch (error) {
        if (!isRefusal(error, 400, 422)) throw error;
        if (this.#filter === FILTERS.length - 1) {
          this.#filter = 0;
          throw error;
        }
      }
      this.#filter++;
      this.#widenedAt = Date.now();
    }
  }

  #page(poolNames: string[], page: number, query: Record<string, string | undefined>): Promise<RunPage> {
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
