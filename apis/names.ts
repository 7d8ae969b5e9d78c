export const VERSION = 'v1alpha1';

/** Cluster-scoped kinds serve Crossplane 1.20 and 2.x; namespaced ones need 2.x. */
export type Scope = 'cluster' | 'namespaced';
export const SCOPES: readonly Scope[] = ['cluster', 'namespaced'];

export const GROUPS: Record<Scope, string> = {
  cluster: 'tfagents.crossplane.io',
  namespaced: 'tfagents.m.crossplane.io',
};
export const FLEET_GROUPS: Record<Scope, string> = {
  cluster: `fleet.${GROUPS.cluster}`,
  namespaced: `fleet.${GROUPS.namespaced}`,
};
export const INPUT_GROUP = `fn.${GROUPS.cluster}`;

/** Annotations that people set on a claim or a resource. */
export const ROTATE = 'tfagents.crossplane.io/rotate';
export const REVOKE = 'tfagents.crossplane.io/revoke';
export const TAKE_OVER = 'tfagents.crossplane.io/take-over';

/** On an AgentPool: how many AgentDeployments will share it. Without it, the first to appear would get every agent. */
export const EXPECTED_SHARES = 'tfagents.crossplane.io/shares';

export const EXTERNAL_NAME = 'crossplane.io/external-name';
export const CLAIM_NAMESPACE = 'crossplane.io/claim-namespace';
export const CLAIM_NAME = 'crossplane.io/claim-name';

export const AGENT_CONTAINER = 'tfc-agent';
