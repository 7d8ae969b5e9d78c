import { FLEET_GROUPS, SCOPES, VERSION } from '../../../apis/names';
import { absentAs, hasStatus, type KubeClient, type Selection } from '../../provider/kube/client';
import type { KubeObject, ResourceType } from '../../provider/kube/objects';
import { type Fleet, summarizeAll } from './fleet';

const FLEET_TYPES: ResourceType[] = SCOPES.map((scope) => ({
  apiVersion: `${FLEET_GROUPS[scope]}/${VERSION}`,
  kind: 'AgentFleet',
  plural: 'agentfleets',
}));

export interface Listing {
  fleets: Fleet[];
  /** The kinds that could be read. */
  types: ResourceType[];
  /** Those that are installed, but that the person may not list. */
  forbidden: ResourceType[];
}

/** Claims and namespaced fleets alike. One kind that can be read is enough. */
export async function listFleets(client: KubeClient, selection: Selection): Promise<Listing> {
  const answers = await Promise.all(FLEET_TYPES.map((type) => listKind(client, type, selection)));
  const types = FLEET_TYPES.filter((_, index) => Array.isArray(answers[index]));
  const forbidden = FLEET_TYPES.filter((_, index) => answers[index] instanceof Error);
  if (types.length === 0) {
    throw answers.find((answer) => answer instanceof Error) ?? new Error('AgentFleet is not installed there');
  }
  return { fleets: summarizeAll(answers.filter((answer) => Array.isArray(answer)).flat()), types, forbidden };
}

/** Gives the refusal when the person lacks the right, and nothing when the kind is not installed. */
async function listKind(
  client: KubeClient,
  type: ResourceType,
  selection: Selection,
): Promise<KubeObject[] | Error | undefined> {
  try {
    return (await client.list(type, selection)).items;
  } catch (error) {
    if (!hasStatus(error, 403)) return absentAs(undefined)(error);
    // Rights are checked before existence, so only discovery can tell the two apart.
    return client.request('GET', `/apis/${type.apiVersion}`).then(() => error as Error, absentAs(undefined));
  }
}
