import * as z from 'zod';
import { firstFew } from '../../observability/errors';
import { apiPath, type HcpClient } from './client';
import { failedTo, notVisible } from './errors';

/** Names rarely move, and a scope list of thousands must not cost as many requests on every poll. */
const REMEMBER_MS = 600_000;
/** Past this many names, reading the whole list takes fewer requests than asking for each. */
const ONE_BY_ONE = 30;

const named = z
  .object({ id: z.string(), attributes: z.object({ name: z.string() }) })
  .transform(({ id, attributes }) => ({ id, name: attributes.name }));
type Named = z.output<typeof named>;
const oneNamed = z.object({ data: named }).transform(({ data }) => data);

/** Turns the names of an organization's workspaces and projects into IDs. */
export class Directory {
  #known = new Map<string, string>();
  #knownSince = 0;

  constructor(
    private readonly client: HcpClient,
    private readonly organization: string,
  ) {}

  async idsOf(type: 'workspaces' | 'projects', names: string[]): Promise<string[]> {
    if (Date.now() - this.#knownSince > REMEMBER_MS)
      [this.#known, this.#knownSince] = [new Map<string, string>(), Date.now()];
    const known = this.#known;
    const keyOf = (name: string): string => `${type}/${name.toLowerCase()}`;
    const missing = (): string[] => names.filter((name) => !known.has(keyOf(name)));
    if (missing().length > 0) {
      const found = await this.#find(type, missing()).catch(failedTo(`look up ${type}`));
      for (const { id, name } of found) known.set(keyOf(name), id);
    }
    if (missing().length > 0) {
      const quoted = firstFew(missing().map((name) => `"${name}"`));
      throw new Error(`organization "${this.organization}" has no ${type} named ${quoted} that the API token may see`);
    }
    return names.flatMap((name) => known.get(keyOf(name)) ?? []);
  }

  async #find(type: string, names: string[]): Promise<Named[]> {
    const collection = apiPath`/organizations/${this.organization}/${type}`;
    if (type === 'projects' || names.length > ONE_BY_ONE) return (await this.client.list(collection, named)).items;
    const found = await Promise.all(
      names.map((name) => this.client.request('GET', collection + apiPath`/${name}`, oneNamed).catch(notVisible)),
    );
    return found.filter((workspace) => workspace !== undefined);
  }
}
