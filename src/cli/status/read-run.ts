import * as z from 'zod';
import { apiPath, HcpClient } from '../../provider/hcp/client';
import { failedTo, notVisible } from '../../provider/hcp/errors';
import type { RunFacts } from './diagnosis';

const link = z.object({ data: z.object({ id: z.string(), type: z.string().optional() }).nullish() }).optional();

const workspace = z.object({
  attributes: z.object({ name: z.string(), locked: z.boolean().nullish(), 'execution-mode': z.string().nullish() }),
  relationships: z.object({ 'agent-pool': link, project: link, 'locked-by': link }).default({}),
  id: z.string(),
});

const runDocument = z.object({
  data: z.object({
    attributes: z.object({
      status: z.string(),
      'plan-only': z.boolean().nullish(),
      'auto-apply': z.boolean().nullish(),
      actions: z.object({ 'is-confirmable': z.boolean().nullish() }).nullish(),
    }),
  }),
  included: z.tuple([workspace]),
});

const projectDocument = z.object({
  data: z.object({ relationships: z.object({ 'default-agent-pool': link }).optional() }),
});

/** `address` must be the person's own choice. One from a cluster object would let its author collect the token. */
export async function readRun(id: string, address: string, token: string): Promise<RunFacts> {
  const client = new HcpClient({ address, token });
  try {
    const document = await client
      .request('GET', apiPath`/runs/${id}`, runDocument, { query: { include: 'workspace' } })
      .catch(notVisible)
      .catch(failedTo(`read ${id}`));
    if (!document) throw new Error(`${client.address} has no ${id}, or your token may not see it`);
    const run = document.data.attributes;
    const [{ id: workspaceId, attributes, relationships }] = document.included;
    const executionMode = attributes['execution-mode'] ?? 'agent';
    const holder = relationships['locked-by']?.data;
    const project = executionMode === 'agent' ? relationships.project?.data?.id : undefined;
    return {
      id,
      status: run.status,
      planOnly: run['plan-only'] ?? false,
      autoApply: run['auto-apply'] ?? false,
      confirmable: run.actions?.['is-confirmable'] ?? false,
      workspace: {
        id: workspaceId,
        name: attributes.name,
        executionMode,
        agentPoolId: relationships['agent-pool']?.data?.id ?? (project && (await poolOfProject(client, project))),
        locked: attributes.locked ?? false,
        lockingRun: holder?.type === 'runs' ? holder.id : undefined,
      },
    };
  } finally {
    await client.close();
  }
}

/** A workspace that inherits its pool may not name it. */
async function poolOfProject(client: HcpClient, id: string): Promise<string | undefined> {
  const project = await client
    .request('GET', apiPath`/projects/${id}`, projectDocument)
    .catch(notVisible)
    .catch(failedTo(`read project ${id}`));
  return project?.data.relationships?.['default-agent-pool']?.data?.id;
}
