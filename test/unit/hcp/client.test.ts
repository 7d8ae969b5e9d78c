import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { messageOf } from '../../../src/observability/errors';
import { createBudgets } from '../../../src/provider/hcp/budget';
import { apiPath, HcpClient } from '../../../src/provider/hcp/client';

const TOKEN = 'api-token-of-this-test';
const FAST = { requests: 1_000, perMs: 1 };
const row = z.object({ id: z.string() });

/** A loopback server that answers with `[status, body, headers]`, or by itself when `answer` returns nothing. */
async function serve(answer, { suffix = '', ...options } = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    const reply = answer(new URL(request.url, 'http://127.0.0.1').searchParams, response, requests.length);
    if (!reply) return;
    const [status, body = '', headers] = reply;
    response
      .writeHead(status, headers)
      .end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `http://127.0.0.1:${server.address().port}`;
  const budgets = createBudgets({ general: FAST, runList: FAST });
  const client = new HcpClient({ address: address + suffix, token: TOKEN, proxy: {}, budgets, ...options });
  onTestFinished(() => {
    server.close().closeAllConnections();
    return client.close();
  });
  const get = (call) => client.request('GET', '/things', z.object({ data: row }), call);
  return { address, client, requests, get, failure: (call) => get(call).then(() => 'no failure', messageOf) };
}

const pages = (contents, total) => (query) => {
  const number = Number(query.get('page[number]'));
  const pagination = { 'next-page': number < contents.length ? number + 1 : null, 'total-count': total };
  return [200, { data: [...contents[number - 1]].map((id) => ({ id })), meta: { pagination } }];
};

describe('requests', () => {
  test.each(['/', '/api/v2', '/api/v2/'])('an address that ends in %s reaches the same path', async (suffix) => {
    const { client, requests } = await serve(() => [204], { suffix });
    await client.request('DELETE', apiPath`/things/${'a/b?c'}`, z.unknown());
    expect(requests).toMatchObject([
      {
        url: '/api/v2/things/a%2Fb%3Fc',
        headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/vnd.api+json' },
      },
    ]);
  });

  test('a token of several lines is refused without being quoted', () => {
    expect(() => new HcpClient({ address: 'http://127.0.0.1:1', token: 'one\ntwo' })).toThrow(
      /^the API token is empty, or/,
    );
  });

  test('a write that is no longer allowed is not sent', async () => {
    const beforeWrite = () => expect.unreachable('not the leader');
    const { client, requests } = await serve(() => [204], { beforeWrite });
    await expect(client.request('DELETE', '/things/1', z.unknown())).rejects.toThrow('not the leader');
    expect(requests).toEqual([]);
  });

  test('a redirect is not followed, so the token goes nowhere else', async () => {
    const elsewhere = await serve(() => [200]);
    const { failure } = await serve(() => [307, '', { location: elsewhere.address }]);
    expect(await failure()).toMatch(/307: redirects are not followed/);
    expect(elsewhere.requests).toEqual([]);
  });
});

describe('paging', () => {
  test('every page is read, and a row that two pages show counts once', async () => {
    const { client } = await serve(pages(['ab', 'bc', 'd'], 4));
    expect(await client.list('/things', row)).toEqual({ items: [...'abcd'].map((id) => ({ id })), complete: true });
  });

  test('a row that falls between two pages makes the list incomplete', async () => {
    const { client } = await serve(pages(['ab', 'd'], 4));
    expect((await client.list('/things', row)).complete).toBe(false);
    await expect(client.listWhole('/things', row)).rejects.toThrow('changed while it was being read');
  });

  test('a page that fails gives no shorter list', async () => {
    const { client } = await serve((query, _, count) => (count === 2 ? [500] : pages(['a', 'b'], 2)(query)));
    await expect(client.list('/things', row)).rejects.toMatchObject({ status: 500 });
  });

  test('a list that never ends is given up', async () => {
    const { client } = await serve(() => [200, { data: [], meta: { pagination: { 'next-page': 2 } } }]);
    await expect(client.list('/things', row)).rejects.toThrow('more than 1000 pages');
  });
});

describe('a 429', () => {
  const refused = (seconds) => [429, '', seconds ? { 'x-ratelimit-reset': seconds } : {}];

  test('with a short wait is retried', async () => {
    const { get } = await serve((_query, _response, count) =>
      count < 3 ? refused('0.01') : [200, { data: { id: 'a' } }],
    );
    expect(await get()).toEqual({ data: { id: 'a' } });
  });

  test('is retried twice at most', async () => {
    const { failure, requests } = await serve(() => refused('0.01'));
    expect([await failure(), requests.length]).toEqual(['HCP Terraform answered 429: the rate limit is used up', 3]);
  });

  test.each([
    ['as long as it says', '42.5', 42_500],
    ['half a minute when it does not say', undefined, 30_000],
    ['five minutes at most', '1900000000', 300_000],
  ])('on the run list stops that list alone, %s', async (_title, seconds, waitMs) => {
    const { client, failure } = await serve(() => refused(seconds));
    const [runList, general] = [vi.spyOn(client.budgets.runList, 'pause'), vi.spyOn(client.budgets.general, 'pause')];
    expect(await failure({ runList: true })).toMatch(/429/);
    expect(runList.mock.calls).toEqual([[expect.closeTo(waitMs, -3)]]);
    expect(general).not.toHaveBeenCalled();
  });
});

describe('an odd answer', () => {
  test.each([
    [{ errors: [{ status: 422, title: 'invalid', detail: 'Name is\ntaken' }] }, ': Name is taken'],
    [{ errors: [{ title: 'invalid' }] }, ': invalid'],
    [{ errors: [`no such token ${TOKEN}`] }, ': no such token [token]'],
    [{ errors: ['x'.repeat(500)] }, `: ${'x'.repeat(200)}`],
    [{ errors: [] }, ''],
    ['<html>Bad Gateway</html>', ''],
  ])('becomes one short line without the token (%#)', async (body, detail) => {
    const { failure, requests } = await serve(() => [422, body]);
    expect([await failure(), requests.length]).toEqual([`HCP Terraform answered 422${detail}`, 1]);
  });

  test('that is not JSON:API is an error which does not quote it', async () => {
    const { failure } = await serve(() => [200, '{"token": "agent-secret"']);
    expect(await failure()).toMatch(/^(?!.*agent-secret).*did not answer like HCP Terraform/);
  });

  test.each([
    ['as it is', (bytes) => [200, bytes]],
    ['once unpacked', (bytes) => [200, gzipSync(bytes), { 'content-encoding': 'gzip' }]],
  ])('that is too large %s is refused', async (_title, reply) => {
    const { failure } = await serve(() => reply(Buffer.alloc(33 * 1024 * 1024, ' ')));
    expect(await failure()).toMatch(/no usable answer.*(exceeded max size|larger than)/);
  });

  test('that breaks off is not retried, since a write may have taken effect', async () => {
    const { client, requests } = await serve((_query, response) => void response.destroy());
    await expect(client.request('POST', '/things', z.unknown(), { body: {} })).rejects.toThrow('no usable answer');
    expect(requests).toHaveLength(1);
  });

  test('that trickles in for a minute is given up', async () => {
    const timers = vi.spyOn(globalThis, 'setTimeout');
    onTestFinished(() => timers.mockRestore());
    const { failure } = await serve((_query, response) => {
      const [expire] = timers.mock.calls.find(([, ms]) => ms === 60_000);
      response.write('{', () => setTimeout(expire, 50));
    });
    expect(await failure()).toMatch(/no usable answer.*took over 60 s/);
  });

  test('that never comes, or stops halfway, times out', { timeout: 120_000 }, async () => {
    const { failure } = await serve((query, response) => void (query.has('half') && response.write('{')));
    expect(await Promise.all([failure(), failure({ query: { half: 'yes' } })])).toEqual([
      expect.stringMatching(/no usable answer.*Headers Timeout/),
      expect.stringMatching(/no usable answer.*Body Timeout/),
    ]);
  });
});
