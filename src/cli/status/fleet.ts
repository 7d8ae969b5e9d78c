import * as z from 'zod';
import { fleetStatus } from '../../../apis/agent-fleet';
import type { ClusterStatus, DemandStatus, TargetWorkspace } from '../../../apis/autoscaling';
import { explain } from '../../../apis/rules';
import { isDeleting, keyOf, type KubeObject } from '../../provider/kube/objects';

export interface Problem {
  reason: string;
  message: string;
}

/** A claim or a namespaced composite, as `-o json` prints it. */
export interface Fleet {
  apiVersion: string;
  namespace: string;
  name: string;
  ready: boolean;
  deleting: boolean;
  agentPoolId?: string;
  demand?: DemandStatus;
  clusters: ClusterStatus[];
  /** From the conditions `Synced` and `Degraded`. */
  problems: Problem[];
  /** The field that fixes its size, unless it autoscales. */
  fixedBy?: 'replicas' | 'maxReplicas';
  targetWorkspaces?: TargetWorkspace[];
}

const condition = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().default(''),
  message: z.string().default(''),
});

/** Not our strict schemas: the cluster may run a later release than this command. */
const fleetObject = z.object({
  spec: z.object({
    autoscaling: z
      .object({
        minReplicas: z.int().default(0),
        maxReplicas: z.int().optional(),
        targetWorkspaces: z.array(z.record(z.string(), z.string())).optional(),
      })
      .nullish(),
  }),
  status: fleetStatus.extend({ conditions: z.array(condition).default([]) }).prefault({}),
});

export function summarize(object: KubeObject): Fleet {
  const { data, error } = fleetObject.safeParse(object);
  if (error) throw new Error(`cannot read AgentFleet "${keyOf(object.metadata)}": ${explain(error)}`);
  const { autoscaling } = data.spec;
  const { agentPoolId, demand, clusters = [], conditions } = data.status;
  const having = (type: string, status: string): Problem[] =>
    conditions
      .filter((c) => c.type === type && c.status === status)
      .map(({ reason, message }) => ({ reason, message }));
  const equalBounds = autoscaling?.minReplicas === autoscaling?.maxReplicas;
  return {
    apiVersion: object.apiVersion ?? '',
    namespace: object.metadata.namespace ?? '',
    name: object.metadata.name,
    ready: having('Ready', 'True').length > 0,
    deleting: isDeleting(object),
    agentPoolId,
    demand,
    clusters,
    problems: [...having('Synced', 'False'), ...having('Degraded', 'True')],
    fixedBy: !autoscaling ? 'replicas' : equalBounds ? 'maxReplicas' : undefined,
    targetWorkspaces: autoscaling?.targetWorkspaces,
  };
}

export function summarizeAll(objects: KubeObject[]): Fleet[] {
  const order = ({ namespace, name, apiVersion }: Fleet): string => `${namespace} ${name} ${apiVersion}`;
  return objects.map(summarize).sort((a, b) => (order(a) < order(b) ? -1 : 1));
}
