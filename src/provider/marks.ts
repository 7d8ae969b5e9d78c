const PREFIX = 'tfagents.crossplane.io/';

export const MANAGED_BY = { 'app.kubernetes.io/managed-by': 'provider-tfagents' };

/** Our labels. They and the annotations are a stored format, which later releases must go on reading. */
export const LABEL = {
  /** What a Secret or ConfigMap is for. */
  role: `${PREFIX}role`,
  /** On a pool's record: a hash of the tenant and `fleetId`. */
  fleet: `${PREFIX}fleet`,
  /** In a target cluster: the name prefix of the AgentDeployment that it belongs to. */
  share: `${PREFIX}share`,
  revision: `${PREFIX}revision`,
  /** A hash of the ID of the token that it holds. */
  token: `${PREFIX}token`,
  /** On a Pod that must not be evicted. */
  protected: `${PREFIX}protected`,
  /** On a Job that Kubernetes refills by itself. */
  standing: `${PREFIX}standing`,
};

export const ANNOTATION = {
  controlPlane: `${PREFIX}control-plane`,
  /** The UID of the managed resource. */
  owner: `${PREFIX}owner`,
  /** The namespace of its claim or resource. A claim's managed resources have it too. */
  tenant: `${PREFIX}tenant`,
  /** A hash of a Deployment's Pod template as the API server completed it. */
  fingerprint: `${PREFIX}fingerprint`,
  /** On a token's Secret. */
  tokenId: `${PREFIX}token-id`,
  poolId: `${PREFIX}pool-id`,
  /** The eviction annotations that we added to a Pod, as opposed to those of its template. */
  added: `${PREFIX}added`,
  /** On an AgentDeployment: the `<cluster>/<namespace>` in which its workloads are. */
  placement: `${PREFIX}placement`,
  /** On an AgentDeployment: the `take-over` value that was carried out. */
  takenOver: `${PREFIX}taken-over`,
  /** On an AgentPool: the ID of a pool that someone else made. */
  adopted: `${PREFIX}adopted`,
};

export function isOurKey(key: string): boolean {
  return key.startsWith(PREFIX);
}

export function selectorOf(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join();
}
