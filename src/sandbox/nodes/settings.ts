/** How the nodes treat the Pods of one namespace. */
export interface NodeSettings {
  /** From binding a Pod to starting its containers. */
  startupMs: number;
  /** How many of the namespace's Pods fit at once. Lowering it evicts nobody. */
  capacity: number;
  /** What a `nodeSelector` is matched against, besides the usual operating system and architecture labels. */
  nodeLabels: Record<string, string>;
  /** An image whose name contains one of these cannot be pulled. */
  unpullableImages: string[];
  /** A container whose image name contains one of these exits with 1 at once. */
  crashingImages: string[];
  /** A container other than the agent's whose image name contains one of these ignores SIGTERM. */
  stubbornImages: string[];
  /** The first delay between restarts, which doubles up to 30 times itself. A real kubelet starts at 10 s. */
  backoffMs: number;
  /** Pods run, but their agents cannot reach the service. */
  egressBlocked: boolean;
  /** Agents die without a word, and nothing is written to the API server until this is false again. */
  dark: boolean;
}

export const DEFAULT_SETTINGS: NodeSettings = {
  startupMs: 300,
  capacity: Infinity,
  nodeLabels: {},
  unpullableImages: ['bad'],
  crashingImages: ['crash'],
  stubbornImages: ['stubborn'],
  backoffMs: 1_000,
  egressBlocked: false,
  dark: false,
};

export const WELL_KNOWN_LABELS = { 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
