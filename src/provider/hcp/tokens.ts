import * as z from 'zod';
import { apiPath, type HcpClient } from './client';
import { failedTo, notVisible } from './errors';

const record = z.object({
  id: z.string(),
  attributes: z.object({
    description: z.string().nullish(),
    'created-at': z.string().nullish(),
    'last-used-at': z.string().nullish(),
  }),
});

const token = record.transform(({ id, attributes }) => ({
  id,
  description: attributes.description ?? '',
  createdAt: Date.parse(attributes['created-at'] ?? ''),
  /** Whether an agent has ever registered with it. */
  used: attributes['last-used-at'] !== null,
}));
export type Token = z.output<typeof token>;

const oneToken = z.object({ data: token }).transform(({ data }) => data);
const minted = z
  .object({ data: z.object({ id: z.string(), attributes: z.object({ token: z.string().min(1) }) }) })
  .transform(({ data }) => ({ id: data.id, secret: data.attributes.token }));

export class Tokens {
  constructor(private readonly client: HcpClient) {}

  /** Oldest first. */
  async list(poolId: string): Promise<Token[]> {
    const tokens = await this.client.listWhole(apiPath`/agent-pools/${poolId}/authentication-tokens`, token);
    return tokens.sort((a, b) => a.createdAt - b.createdAt);
  }

  /** Undefined for a 404, which does not prove that the token is gone. */
  peek(id: string): Promise<Token | undefined> {
    return this.client
      .request('GET', apiPath`/authentication-tokens/${id}`, oneToken)
      .catch(notVisible)
      .catch(failedTo(`read agent token "${id}"`));
  }

  /** The answer is the only time that the secret is shown. */
  create(poolId: string, description: string): Promise<{ id: string; secret: string }> {
    const body = { data: { type: 'authentication-tokens', attributes: { description } } };
    return this.client
      .request('POST', apiPath`/agent-pools/${poolId}/authentication-tokens`, minted, { body })
      .catch(failedTo(`create a token in agent pool "${poolId}"`));
  }

  /** The same path deletes users' API tokens, so pass only IDs from a pool's list. */
  async revoke(id: string): Promise<void> {
    await this.client
      .request('DELETE', apiPath`/authentication-tokens/${id}`, z.unknown())
      .catch(failedTo(`revoke agent token "${id}"`));
  }
}
