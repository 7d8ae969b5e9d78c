import { poolNameOf, type Run, statusAsOf } from '../model/records';
import { isDiscardable, isFinal, RUN_STATUSES, type RunStatus } from '../model/run-statuses';
import {
  type Call,
  contains,
  orNotFound,
  page,
  Refusal,
  type Reply,
  type Resource,
  type Route,
  values,
} from './jsonapi';
import { phaseResource, runResource, workspaceResource } from './resources';

const OPERATIONS = [
  'plan_only',
  'plan_and_apply',
  'save_plan',
  'refresh_only',
  'destroy',
  'empty_apply',
  'action_only',
];
const SOURCES = ['tfe-ui', 'tfe-api', 'tfe-configuration-version'];
const GROUPS: Record<string, (status: RunStatus) => boolean> = {
  non_final: (status) => !isFinal(status),
  final: isFinal,
  discardable: isDiscardable,
};
/** All are accepted, but only the first three are modelled. */
const includes = ['workspace', 'plan', 'apply', 'created_by', 'cost_estimate', 'configuration_version'];

export const runRoutes: Route[] = [
  { method: 'GET', path: '/organizations/:org/runs', area: 'runs', list: true, includes, handle: listRuns },
  { method: 'GET', path: '/runs/:id', area: 'runs', includes, handle: showRun },
];

function showRun(call: Call): Reply {
  const run = orNotFound(call.runs.all.get(call.id));
  return { status: 200, document: { data: runResource(call, run), included: included(call, [run]) } };
}

function listRuns(call: Call): Reply {
  const { directory, world } = call;
  const { oldTfe, inheritedPool, planOnlyListed, runStates } = world.switches;
  if (oldTfe) throw new Refusal(404);
  const pools = filter(call, 'agent_pool_names', (name) => directory.poolNamed(name) !== undefined);
  const workspaces = filter(call, 'workspace_names', (name) => directory.workspaces.has(name));
  const statuses = filter(call, 'status', (status) => RUN_STATUSES.includes(status as RunStatus));
  const groups = filter(call, 'status_group', (group) => Object.hasOwn(GROUPS, group));
  const operations = filter(call, 'operation', (operation) => OPERATIONS.includes(operation));
  const sources = filter(call, 'source', (source) => SOURCES.includes(source));
  const search = call.query.get('search[basic]');
  const groupTests = groups && [...groups].map((group) => GROUPS[group]);

  const matches = (run: Run): boolean => {
    const status = statusAsOf(run, runStates.runLagMs);
    const poolName = inheritedPool.inRunFilter ? poolNameOf(run.workspace) : run.workspace.poolName;
    return (
      (statuses?.has(status) ?? true) &&
      (groupTests?.some((inGroup) => inGroup?.(status)) ?? true) &&
      (pools?.has(poolName ?? '') ?? true) &&
      (workspaces?.has(run.workspace.name) ?? true) &&
      (operations?.has(operationOf(run)) ?? (!run.planOnly || planOnlyListed === 'always')) &&
      (sources?.has('tfe-api') ?? true) &&
      (search === null || contains(run.id, search))
    );
  };
  return page(call, [...call.runs.all.values()].filter(matches).reverse(), {
    render: (run) => runResource(call, run),
    include: (shown) => included(call, shown),
    totals: false,
  });
}

/** The values that a filter lets through, or undefined when it lets everything through. */
function filter(call: Call, name: string, isKnown: (value: string) => boolean): Set<string> | undefined {
  const given = values(call, `filter[${name}]`);
  if (!given) return undefined;
  const unknown = given.find((value) => !isKnown(value));
  const { badRunFilter } = call.world.switches;
  if (unknown !== undefined && badRunFilter === 'refused') throw new Refusal(400, `Invalid ${name}: ${unknown}`);
  return unknown !== undefined && badRunFilter === 'ignored' ? undefined : new Set(given.filter(isKnown));
}

function operationOf({ planOnly, restIn }: Run): string {
  if (planOnly) return 'plan_only';
  return restIn === 'planned_and_saved' ? 'save_plan' : 'plan_and_apply';
}

function included(call: Call, runs: Run[]): Resource[] | undefined {
  return values(call, 'include')?.flatMap((name) => {
    if (name === 'plan' || name === 'apply') return runs.map((run) => phaseResource(run, name));
    if (name !== 'workspace') return [];
    return [...new Set(runs.map((run) => run.workspace))].map((workspace) => workspaceResource(call, workspace));
  });
}
