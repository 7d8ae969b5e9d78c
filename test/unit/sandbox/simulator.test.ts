import { gunzipSync } from 'node:zlib';
import { Agent } from 'undici';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { createCertificate } from '../../../src/sandbox/clusters/certificate';
import { Simulator, simulatorAt, startAgentAt } from '../../../src/sandbox/hcp/simulator';
import { callApi, postPool, postToken } from './api-calls';

const POOLS = '/organizations/acme/agent-pools';
const RUNS = '/organizations/acme/runs';
const WORKSPACES = '/organizations/acme/workspaces';
let hcp;

const call = (method, path, options) => callApi(hcp, method, path, options);
const get = (path, options) => call('GET', path, options);
const ids = (rows) => rows.map(({ id }) => id);
const listed = async (path, options) => ids((await get(path, options)).data);
const pass = (ms) => vi.setSystemTime(Date.now() + ms);

beforeEach(async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  hcp = await Simulator.start({ switches: { runStates: { transientMs: 0 } } });
});
afterEach(async () => {
  await hcp.close();
  vi.useRealTimers();
});

describe('every request', () => {
  test('ping names the product without a token', async () => {
    const { status, headers } = await get('/ping', { token: 'wrong' });
    expect([status, headers['tfp-appname'], headers['x-ratelimit-limit']]).toEqual([204, 'HCP Terraform', '30']);
  });

  test('a wrong token, content type, organization or include is refused', async () => {
    const { id } = hcp.addPool('prod');
    expect((await get(POOLS, { token: 'wrong' })).status).toBe(401);
    expect((await call('DELETE', `/agent-pools/${id}`, { headers: { 'content-type': '' } })).status).toBe(415);
    expect((await get('/organizations/other/agent-pools')).errors).toEqual([{ status: '404', title: 'not found' }]);
    expect((await get(`${POOLS}?include=nothing`)).status).toBe(400);
  });

  test('a token without rights gets 404, or lists with no rows', async () => {
    hcp.addPool('prod');
    const token = hcp.addApiToken({ name: 'narrow', denied: ['pools', 'tokens'] }).secret;
    expect((await get(POOLS, { token })).status).toBe(404);
    hcp.switches.hiddenResources = 'rowsMissing';
    expect(await listed(POOLS, { token })).toEqual([]);
    expect(hcp.requests({ apiToken: 'narrow' }).map(({ status }) => status)).toEqual([404, 200]);
  });

  test('pages clamp to 100 rows, and can be reversed or shift', async () => {
    const all = ids(hcp.addWorkspaces(250));
    const last = await get(`${WORKSPACES}?page[size]=500&page[number]=3`);
    expect(ids(last.data)).toEqual(all.slice(200));
    expect(last.meta.pagination).toMatchObject({ 'next-page': null, 'total-pages': 3, 'total-count': 250 });
    hcp.setSwitches({ listOrder: { shifting: true } });
    expect([all[19], all[21]]).toContain((await listed(`${WORKSPACES}?page[number]=2`))[0]);
    hcp.setSwitches({ listOrder: { reversed: true } });
    expect((await listed(WORKSPACES))[0]).toBe(all.at(-1));
  });

  test('a body is compressed on request, and the log counts what was sent', async () => {
    hcp.addWorkspaces(6_000, { pool: 'prod' });
    const { id } = hcp.addPool('prod');
    const { bytes } = await get(`/agent-pools/${id}?include=workspaces`, { headers: { 'accept-encoding': 'gzip' } });
    expect(JSON.parse(gunzipSync(bytes).toString()).included).toHaveLength(6_000);
    const headerBytes = hcp.requests()[0].bytes - bytes.length;
    expect(headerBytes).toBeGreaterThan(100);
    expect(headerBytes).toBeLessThan(500);
  });

  test('sparse fieldsets are ignored, honoured or refused', async () => {
    const path = `/agent-pools/${hcp.addPool('prod').id}?fields[agent-pools]=name`;
    expect((await get(path)).data.relationships).toHaveProperty('workspaces');
    hcp.switches.sparseFields = 'honoured';
    expect((await get(path)).data.attributes).toEqual({ name: 'prod' });
    hcp.switches.sparseFields = 'refused';
    expect((await get(path)).status).toBe(400);
  });

  test('it serves HTTPS when given a certificate', async () => {
    const tls = await createCertificate();
    const secure = await Simulator.start({ tls });
    const dispatcher = new Agent({ connect: { ca: tls.cert } });
    await expect(callApi(secure, 'GET', POOLS)).rejects.toThrow('certificate');
    expect((await callApi(secure, 'GET', POOLS, { dispatcher })).status).toBe(200);
    await secure.close();
  });
});

describe('rate limits', () => {
  test('the general limit is per user, not per token', async () => {
    for (let count = 0; count < 30; count++) expect((await get(POOLS)).status).toBe(200);
    pass(650);
    const { status, headers } = await get(POOLS, { token: hcp.addApiToken().secret });
    expect([status, headers['x-ratelimit-reset']]).toEqual([429, '0.350']);
    expect((await get(POOLS, { token: hcp.addApiToken({ user: 'other' }).secret })).status).toBe(200);
    pass(350);
    expect((await get(POOLS)).status).toBe(200);
  });

  test.each([
    ['a fixed window refills all at once', {}, [200, 200, 429, 200, 200]],
    ['a sliding window refills one by one', { window: 'sliding' }, [200, 200, 429, 200, 429]],
    ['refusals can count', { window: 'sliding', refusalsCount: true }, [200, 200, 429, 429, 429]],
  ])('in the run list, %s', async (_name, runListBudget, expected) => {
    hcp.rateLimits.runListsPerMinute = 2;
    hcp.setSwitches({ runListBudget });
    for (const waitMs of [0, 30_000, 0, 30_000, 0]) {
      pass(waitMs);
      await get(RUNS);
    }
    expect(hcp.requests().map(({ status }) => status)).toEqual(expected);
  });
});

describe('pools, tokens and agents', () => {
  test('a pool name must be well formed and free, whatever its case', async () => {
    expect((await postPool(hcp, 'prod')).status).toBe(201);
    expect((await postPool(hcp, 'a.b')).status).toBe(422);
    expect((await postPool(hcp, 'PROD')).errors).toMatchObject([{ detail: 'Name has already been taken' }]);
    hcp.setSwitches({ poolNames: { caseSensitive: true, conflictStatus: 409 } });
    expect([(await postPool(hcp, 'PROD')).status, (await postPool(hcp, 'prod')).status]).toEqual([201, 409]);
  });

  test('a patch replaces the lists that it sends and keeps the rest', async () => {
    const pool = hcp.addPool('prod', { organizationScoped: false, allowedProjectIds: [hcp.addProject('net').id] });
    const allow = (id) => ({ body: { relationships: { 'allowed-workspaces': { data: [{ id }] } } } });
    const { id } = hcp.addWorkspace('core');
    await call('PATCH', `/agent-pools/${pool.id}`, allow(id));
    expect((await call('PATCH', `/agent-pools/${pool.id}`, allow('ws-unknown'))).status).toBe(422);
    expect(pool).toMatchObject({
      organizationScoped: false,
      allowedWorkspaceIds: [id],
      allowedProjectIds: [expect.any(String)],
    });
    hcp.switches.patchOmitted = 'reset';
    await call('PATCH', `/agent-pools/${pool.id}`, allow(id));
    expect(pool.organizationScoped).toBe(true);
  });

  test('a pool in use cannot be deleted, and deleting a free one revokes its tokens', async () => {
    const { id } = hcp.addPool('prod');
    hcp.addToken('prod');
    hcp.addWorkspace('core', { pool: 'prod' });
    expect((await call('DELETE', `/agent-pools/${id}`)).status).toBe(422);
    hcp.detachAll('prod');
    expect((await call('DELETE', `/agent-pools/${id}`)).status).toBe(204);
    expect([hcp.pools(), hcp.tokens()]).toEqual([[], []]);
  });

  test("a token's secret is shown once, and registers agents at the simulator's address only", async () => {
    const { data } = await postToken(hcp, hcp.addPool('prod').id);
    const options = { token: data.attributes.token };
    expect(startAgentAt(`${hcp.address}/api/v2/`, options).live).toBe(true);
    expect(startAgentAt(undefined, options)).toMatchObject({ running: true, live: false });
    const { attributes } = (await get(`/authentication-tokens/${data.id}`)).data;
    expect(attributes).toMatchObject({ token: null, 'last-used-at': new Date().toISOString() });
    await hcp.close();
    expect(simulatorAt(hcp.address)).toBeUndefined();
  });

  test('agents are filtered by their last ping, and only dead ones can be deleted', async () => {
    const path = `/agent-pools/${hcp.addPool('prod').id}/agents`;
    const old = hcp.addVmAgent({ pool: 'prod' });
    old.terminate();
    pass(1_000);
    const fresh = hcp.addVmAgent({ pool: 'prod' });
    expect(await listed(`${path}?filter[last-ping-since]=${new Date().toISOString()}`)).toEqual([fresh.record.id]);
    expect(await listed(`${path}?sort=-created-at`)).toEqual([fresh.record.id, old.record.id]);
    expect((await call('DELETE', `/agents/${fresh.record.id}`)).status).toBe(412);
    expect((await call('DELETE', `/agents/${old.record.id}`)).status).toBe(204);
    expect(await listed(path)).toEqual([fresh.record.id]);
  });
});

describe('runs and workspaces', () => {
  test('the run list filters by pool, status and operation, newest first and without totals', async () => {
    hcp.addPool('prod');
    const [first, second] = hcp.queueRuns(2, { pool: 'prod', workspace: 'core' });
    const speculative = hcp.queueRun({ workspace: 'core', planOnly: true });
    hcp.queueRun({ pool: 'other' });
    const ours = `${RUNS}?filter[agent_pool_names]=prod`;
    const { data, included, meta } = await get(`${ours}&filter[status_group]=non_final&include=workspace`);
    expect(ids(data)).toEqual(ids([speculative, second, first]));
    expect(included).toMatchObject([{ attributes: { name: 'core' } }]);
    expect(meta.pagination).not.toHaveProperty('total-count');
    hcp.switches.planOnlyListed = 'whenNamed';
    expect(await listed(`${ours}&filter[status]=plan_queued`)).toEqual([first.id]);
    expect(await listed(`${ours}&filter[operation]=plan_only`)).toEqual([speculative.id]);
  });

  test('an unknown filter value matches nothing, is ignored or is refused', async () => {
    hcp.queueRun({ pool: 'prod' });
    const path = `${RUNS}?filter[status]=nonsense`;
    expect(await listed(path)).toHaveLength(0);
    hcp.switches.badRunFilter = 'ignored';
    expect(await listed(path)).toHaveLength(1);
    hcp.switches.badRunFilter = 'refused';
    expect((await get(path)).status).toBe(400);
  });

  test("a run's status can trail the truth", async () => {
    hcp.setSwitches({ runStates: { runLagMs: 5_000 } });
    const run = hcp.queueRun({ pool: 'prod' });
    expect((await get(`/runs/${run.id}`)).data.attributes.status).toBe('pending');
    pass(5_000);
    expect((await get(`/runs/${run.id}`)).data.attributes.status).toBe('plan_queued');
  });

  test("a workspace inherits its project's pool, which the API may not show", async () => {
    const pool = hcp.addPool('prod');
    hcp.addProject('net', { pool: 'prod' });
    const { id } = hcp.addWorkspace('net-core', { project: 'net' });
    const shown = async () => [
      ids((await get(`/agent-pools/${pool.id}`)).data.relationships.workspaces.data),
      (await get(`${WORKSPACES}?search[wildcard-name]=net-*`)).data[0].relationships['agent-pool'].data?.id,
    ];
    expect(await shown()).toEqual([[id], pool.id]);
    hcp.setSwitches({ inheritedPool: { onPool: false, onWorkspace: false } });
    expect(await shown()).toEqual([[], undefined]);
  });

  test('an old Terraform Enterprise names its version and has no run list', async () => {
    hcp.switches.oldTfe = true;
    expect(await get(RUNS)).toMatchObject({ status: 404, headers: { 'x-tfe-version': 'v202401-1' } });
  });
});

describe('faults', () => {
  test('a fault strikes only matching requests, as often as told', async () => {
    const fault = hcp.injectFault({ path: /runs$/, effect: 429, times: 1, resetSeconds: 2.5 });
    expect((await get(POOLS)).status).toBe(200);
    expect(await get(RUNS)).toMatchObject({ status: 429, headers: { 'x-ratelimit-reset': '2.500' } });
    expect([(await get(RUNS)).status, fault.hits]).toEqual([200, 1]);
  });

  test('a write that hangs or is dropped takes effect only if it commits first', async () => {
    const hang = hcp.injectFault({ effect: 'hang', times: 1 });
    const patience = new AbortController();
    const hung = postPool(hcp, 'hung', { signal: patience.signal });
    await expect.poll(() => hang.hits, { timeout: 10_000 }).toBe(1);
    patience.abort();
    await expect(hung).rejects.toThrow('aborted');
    hcp.injectFault({ effect: 'drop', commit: true, times: 1 });
    await expect(postPool(hcp, 'dropped')).rejects.toThrow();
    hcp.setSwitches({ lostResponse: { probability: 1 } });
    expect((await postPool(hcp, 'lost')).status).toBe(500);
    expect(hcp.pools().map(({ name }) => name)).toEqual(['dropped', 'lost']);
  });

  test('hooks run on either side of a write, and the first can prevent it', async () => {
    const seen = [];
    hcp.latencyMs = 10;
    hcp.beforeWrite = hcp.afterWrite = async () => void seen.push(hcp.pools().length);
    await postPool(hcp, 'first');
    hcp.beforeWrite = async () => 'drop';
    await expect(postPool(hcp, 'second')).rejects.toThrow();
    expect([seen, hcp.pools().length]).toEqual([[0, 1], 1]);
  });
});
