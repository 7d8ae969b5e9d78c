export const demand = (changes = {}) => ({ waiting: 1, busy: 2, external: 0, desired: 3, limitedBy: '', ...changes });

export const cluster = (name, changes = {}) => ({
  name,
  state: 'Healthy',
  desired: 3,
  registered: 2,
  outdated: 0,
  draining: 0,
  tokenId: 'at-1',
  reason: '',
  message: '',
  ...changes,
});

export const condition = (type, status, reason, message) => ({
  type,
  status,
  reason,
  message,
  lastTransitionTime: '2026-01-05T09:00:00Z',
});

export const ready = condition('Ready', 'True', 'Available');

/** A claim as the API server returns it. */
export function fleetObject({ name = 'prod', namespace = 'platform', spec = { autoscaling: {} }, ...status } = {}) {
  return {
    apiVersion: 'fleet.tfagents.crossplane.io/v1alpha1',
    kind: 'AgentFleet',
    metadata: { name, namespace },
    spec,
    status: { agentPoolId: 'apool-1', demand: demand(), clusters: [cluster('east')], conditions: [ready], ...status },
  };
}
