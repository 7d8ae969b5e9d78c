import type { PoolParameters } from '../../../apis/agent-pool';
import type { Directory } from '../hcp/directory';
import { type Pool, type PoolSettings, SCOPE_LISTS, type ScopeList } from '../hcp/pools';

const LISTS = Object.keys(SCOPE_LISTS) as ScopeList[];

/** The settings that the spec asks for, with names turned into IDs. One unknown name fails them all. */
export async function wantedSettings(
  parameters: PoolParameters,
  name: string,
  directory: Directory,
): Promise<PoolSettings> {
  const settings: PoolSettings = { name, organizationScoped: parameters.organizationScoped };
  for (const list of LISTS) {
    const items = parameters[list];
    if (!items) continue;
    const named = await directory.idsOf(
      SCOPE_LISTS[list].type,
      items.flatMap((item) => item.name ?? []),
    );
    settings[list] = [...new Set([...items.flatMap((item) => item.id ?? []), ...named])];
  }
  return settings;
}

/** The fields in which the pool differs. */
export function driftOf(wanted: PoolSettings, pool: Pool): string[] {
  const drift = wanted.name === pool.name ? [] : ['name'];
  if ((wanted.organizationScoped ?? pool.organizationScoped) !== pool.organizationScoped)
    drift.push('organizationScoped');
  for (const list of LISTS) {
    const actual = new Set(pool[list]);
    if (wanted[list] && (wanted[list].length !== actual.size || !wanted[list].every((id) => actual.has(id))))
      drift.push(list);
  }
  return drift;
}
