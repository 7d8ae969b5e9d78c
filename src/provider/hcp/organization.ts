import { Agents } from './agents';
import type { HcpClient } from './client';
import { Directory } from './directory';
import { Pools } from './pools';
import { Runs } from './runs';
import { Tokens } from './tokens';

/** One organization, as one API token sees it. */
export interface Organization {
  name: string;
  client: HcpClient;
  pools: Pools;
  tokens: Tokens;
  agents: Agents;
  runs: Runs;
  directory: Directory;
}

export function openOrganization(client: HcpClient, name: string): Organization {
  return {
    name,
    client,
    pools: new Pools(client, name),
    tokens: new Tokens(client),
    agents: new Agents(client),
    runs: new Runs(client, name),
    directory: new Directory(client, name),
  };
}
