import { shortHash } from '../hash';

// These names are a stored format, and peers compute them too. None may depend on a UID.

const AGENT_NAME = /^([a-z][-a-z0-9]{0,19}-[0-9a-f]{8}-[0-9a-f]{6})-([0-9a-f]{8})-/;

/** Our Secrets' names, wherever one appears. No Pod template may mention them. */
export const RESERVED_SECRET = /tfagents-(token|share|ca|ledger|credentials)-[-a-z0-9]*[0-9a-f]{6}/;

/** `<short>-<fleet hash>-<cluster hash>`. With a revision it has 45 characters at most, which Pod names keep whole. */
export function prefixOf(fleetId: string, cluster: string): string {
  const name = fleetId.slice(fleetId.indexOf('/') + 1).toLowerCase();
  const short = name
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^[^a-z]+/, '')
    .slice(0, 20)
    .replace(/-$/, '');
  return `${short || 'agents'}-${shortHash(fleetId, 8)}-${shortHash(cluster, 6)}`;
}

/** An agent's name is its Pod's, so it tells its share and revision. */
export function prefixOfAgent(name: string): string | undefined {
  return AGENT_NAME.exec(name)?.[1];
}

export function revisionOfAgent(name: string): string | undefined {
  return AGENT_NAME.exec(name)?.[2];
}

export function tokenLabel(tokenId: string): string {
  return shortHash(tokenId, 12);
}

export function anchorName(prefix: string): string {
  return `tfagents-share-${prefix}`;
}

export function tokenSecretName(prefix: string, tokenId: string): string {
  return `tfagents-token-${prefix}-${tokenLabel(tokenId)}`;
}

export function caSecretName(prefix: string, caBundle: string): string {
  return `tfagents-ca-${prefix}-${shortHash(caBundle, 12)}`;
}
