import { request } from 'undici';

/** Calls a simulator's API as a well-behaved client would, unless the options say otherwise. */
export async function callApi(hcp, method, path, { body, token = hcp.apiToken, headers, ...rest } = {}) {
  const response = await request(`${hcp.address}/api/v2${path}`, {
    method,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/vnd.api+json', ...headers },
    body: body && JSON.stringify({ data: body }),
    ...rest,
  });
  const bytes = Buffer.from(await response.body.arrayBuffer());
  const document = bytes.length > 0 && !response.headers['content-encoding'] ? JSON.parse(bytes.toString()) : {};
  return { status: response.statusCode, headers: response.headers, bytes, ...document };
}

export function postPool(hcp, name, options = {}) {
  const body = { type: 'agent-pools', attributes: { name } };
  return callApi(hcp, 'POST', `/organizations/${hcp.organization}/agent-pools`, { body, ...options });
}

export function postToken(hcp, poolId, description = 'ours') {
  const body = { type: 'authentication-tokens', attributes: { description } };
  return callApi(hcp, 'POST', `/agent-pools/${poolId}/authentication-tokens`, { body });
}
