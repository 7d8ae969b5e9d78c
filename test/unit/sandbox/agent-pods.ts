export const MANAGED = { 'app.kubernetes.io/managed-by': 'provider-tfagents' };

/** The spec of an agent's Pod, whose token comes from the Secret `token`. */
export function agentPodSpec(hcp, { image = 'hashicorp/tfc-agent', env = [], envFrom, ...rest } = {}) {
  const reserved = [
    { name: 'TFC_ADDRESS', value: hcp.address },
    { name: 'TFC_AGENT_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    { name: 'TFC_AGENT_TOKEN', valueFrom: { secretKeyRef: { name: 'token', key: 'token' } } },
  ];
  return { containers: [{ name: 'tfc-agent', image, env: [...reserved, ...env], envFrom }], ...rest };
}
