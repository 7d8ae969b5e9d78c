import type { Model } from '../model/organization';
import type { ApiToken } from '../model/records';
import { agentRoutes } from './agent-routes';
import { type Call, keepFields, MEDIA_TYPE, orNotFound, Refusal, type Reply, values } from './jsonapi';
import { poolRoutes } from './pool-routes';
import { runRoutes } from './run-routes';
import { workspaceRoutes } from './workspace-routes';

const routes = [...poolRoutes, ...agentRoutes, ...runRoutes, ...workspaceRoutes].map((route) => ({
  ...route,
  pattern: new RegExp(`^/api/v2${route.path.replace(/:(\w+)/g, '(?<$1>[^/]+)')}/?$`),
}));

export interface ApiRequest {
  method: string;
  url: URL;
  contentType: string | undefined;
  body: string;
  caller: ApiToken | undefined;
}

/** Applies one request to the model. */
export function answer(model: Model, request: ApiRequest): Reply {
  try {
    return route(model, request);
  } catch (error) {
    if (error instanceof Refusal) return error.reply;
    throw error;
  }
}

function route(model: Model, { method, url, contentType, body, caller }: ApiRequest): Reply {
  if (url.pathname === '/api/v2/ping') return { status: 204 };
  if (!caller || caller.revoked) throw new Refusal(401);
  if (method !== 'GET' && contentType?.split(';')[0] !== MEDIA_TYPE) throw new Refusal(415);

  const found = orNotFound(routes.find((each) => each.method === method && each.pattern.test(url.pathname)));
  const { org = model.organization, id = '' } = found.pattern.exec(url.pathname)?.groups ?? {};
  const { hiddenResources, sparseFields } = model.world.switches;
  const denied = found.area !== undefined && caller.denied.includes(found.area);
  if (org !== model.organization || (denied && !(found.list && hiddenResources === 'rowsMissing'))) {
    throw new Refusal(404);
  }

  const call: Call = { ...model, url, query: url.searchParams, id, body, caller, rowsHidden: denied };
  if (values(call, 'include')?.some((name) => !found.includes?.includes(name))) {
    throw new Refusal(400, 'Invalid include parameter');
  }
  if (sparseFields === 'refused' && [...call.query.keys()].some((name) => name.startsWith('fields['))) {
    throw new Refusal(400, 'Invalid fields parameter');
  }
  const reply = found.handle(call);
  if (sparseFields === 'honoured' && reply.document) keepFields(call, reply.document);
  return reply;
}
