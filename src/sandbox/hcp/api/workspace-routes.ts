import { statusAsOf, type Workspace } from '../model/records';
import { type Call, contains, orNotFound, page, type Reply, type Route, values } from './jsonapi';
import { projectResource, workspaceResource } from './resources';

/** The organization, its workspaces and its projects. */
export const workspaceRoutes: Route[] = [
  {
    method: 'GET',
    path: '/organizations/:org',
    handle: ({ organization: name }) => ({
      status: 200,
      document: { data: { id: name, type: 'organizations', attributes: { name } } },
    }),
  },
  { method: 'GET', path: '/organizations/:org/workspaces', area: 'workspaces', list: true, handle: listWorkspaces },
  {
    method: 'GET',
    path: '/organizations/:org/workspaces/:id',
    area: 'workspaces',
    handle: (call) => showWorkspace(call, call.directory.workspaces.get(call.id)),
  },
  {
    method: 'GET',
    path: '/workspaces/:id',
    area: 'workspaces',
    handle: (call) => showWorkspace(call, call.directory.workspacesById.get(call.id)),
  },
  { method: 'GET', path: '/organizations/:org/projects', area: 'projects', list: true, handle: listProjects },
  { method: 'GET', path: '/projects/:id', area: 'projects', handle: showProject },
];

function showWorkspace(call: Call, workspace: Workspace | undefined): Reply {
  return { status: 200, document: { data: workspaceResource(call, orNotFound(workspace)) } };
}

function listWorkspaces(call: Call): Reply {
  const search = call.query.get('search[name]');
  const wildcard = call.query.get('search[wildcard-name]');
  const projectId = call.query.get('filter[project][id]');
  const statuses = values(call, 'filter[current-run][status]');
  const { runLagMs } = call.world.switches.runStates;
  const workspaces = [...call.directory.workspaces.values()].filter(
    ({ name, project, currentRun }) =>
      contains(name, search) &&
      (!wildcard || matchesWildcard(name, wildcard)) &&
      (!projectId || project.id === projectId) &&
      (!statuses || (currentRun && statuses.includes(statusAsOf(currentRun, runLagMs)))),
  );
  return page(call, workspaces, { render: (workspace) => workspaceResource(call, workspace) });
}

function matchesWildcard(name: string, pattern: string): boolean {
  const core = pattern.replace(/^\*|\*$/g, '');
  if (pattern.startsWith('*')) return pattern.endsWith('*') ? name.includes(core) : name.endsWith(core);
  return pattern.endsWith('*') ? name.startsWith(core) : name === core;
}

function listProjects(call: Call): Reply {
  const names = values(call, 'filter[names]')?.map((name) => name.toLowerCase());
  const projects = [...call.directory.projects.values()].filter(
    ({ name }) => contains(name, call.query.get('q')) && (names?.includes(name.toLowerCase()) ?? true),
  );
  return page(call, projects, { render: (project) => projectResource(call, project) });
}

function showProject(call: Call): Reply {
  const project = orNotFound([...call.directory.projects.values()].find(({ id }) => id === call.id));
  return { status: 200, document: { data: projectResource(call, project) } };
}
