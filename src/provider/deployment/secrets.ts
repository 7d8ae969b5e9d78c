import type { Target } from '../clusters/target';
import { KubeError } from '../kube/client';
import { encodeSecretData, type Pod, pods, type Secret, secretText } from '../kube/objects';
import { ANNOTATION, LABEL, selectorOf } from '../marks';
import type { Ledgers } from '../token/ledgers';
import { anchorName, caSecretName, prefixOfAgent, tokenLabel, tokenSecretName } from './names';
import { hasEnded } from './pods';
import { FALLBACK_KEY, fallbackIn, type Revision } from './revision';
import { stamped, type Stock } from './stock';
import type { Writer } from './writer';

/** A token as a target cluster holds it. */
export interface HeldToken {
  id: string;
  poolId: string;
  secret: string;
}

export function heldTokens(target: Target, prefix: string): (HeldToken & { createdAt: number })[] {
  return stamped(target.secrets.indexed(prefix)).flatMap((held) => {
    const { [ANNOTATION.tokenId]: id, [ANNOTATION.poolId]: poolId } = held.metadata.annotations ?? {};
    const secret = secretText(held, 'token');
    return id && poolId && secret
      ? { id, poolId, secret, createdAt: Date.parse(held.metadata.creationTimestamp ?? '') }
      : [];
  });
}

/** Asks the API server itself: a decision that kills agents if it is wrong must not rest on a cache. */
export async function podsStillRunning(target: Target, labels: Record<string, string>): Promise<Pod[]> {
  const { items } = await target.client.list(
    pods,
    { namespace: target.namespace, labelSelector: selectorOf(labels) },
    ({ metadata, status }) => ({
      metadata: { name: metadata.name },
      status: { phase: status?.phase },
    }),
  );
  return items.filter((pod) => !hasEnded(pod) && prefixOfAgent(pod.metadata.name));
}

/** The share's first object and its last. Creating it settles a race between two control planes. */
export async function ensureAnchor(writer: Writer, fallback: Revision): Promise<void> {
  const data = (): Record<string, string> =>
    encodeSecretData({ [FALLBACK_KEY]: JSON.stringify({ ...fallback, name: undefined }) });
  const anchor = await writer.ensure(writer.target.secrets, anchorName(writer.prefix), () => ({ data: data() }));
  if (fallbackIn(anchor)?.name !== fallback.name) await writer.patch(writer.target.secrets, anchor, { data: data() });
}

export type TokenLender = Pick<Ledgers, 'valueOf' | 'exclusively'>;

/** The Secret of a token whose value is not at hand stays as it is. */
export async function ensureSecrets(
  writer: Writer,
  { caBundle, tokenId }: Revision,
  tokens: TokenLender,
): Promise<void> {
  const { prefix, target } = writer;
  if (caBundle)
    await ensureImmutable(writer, caSecretName(prefix, caBundle), ['ca.crt', caBundle], {
      labels: { [LABEL.role]: 'ca' },
    });
  const token = tokens.valueOf(tokenId);
  if (!token) return;
  const name = tokenSecretName(prefix, tokenId);
  const ensure = (): Promise<void> =>
    ensureImmutable(writer, name, ['token', token.secret], {
      labels: { [LABEL.token]: tokenLabel(tokenId) },
      annotations: { [ANNOTATION.tokenId]: tokenId, [ANNOTATION.poolId]: token.poolId },
    });
  if (writer.get(target.secrets, name)) return ensure();
  await tokens.exclusively(tokenId, async () => {
    if (!tokens.valueOf(tokenId)) throw new KubeError(409, `token "${tokenId}" has just been revoked`);
    await ensure();
  });
}

async function ensureImmutable(
  writer: Writer,
  name: string,
  [key, value]: [string, string],
  metadata: Partial<Secret['metadata']>,
): Promise<void> {
  const { secrets } = writer.target;
  const secret = await writer.ensure(secrets, name, () => ({
    metadata,
    immutable: true,
    data: encodeSecretData({ [key]: value }),
  }));
  if (secretText(secret, key) === value) return;
  await writer.delete(secrets, secret);
  writer.repaired(`Replaced Secret "${name}", whose content someone had changed`);
  throw new KubeError(409, `Secret "${name}" must be made again`);
}

/** A token's Secret is what tells its AgentToken that the token is in use here, so it outlives every Pod that has it. */
export async function releaseSecrets(writer: Writer, { lots }: Stock, kept: Revision[]): Promise<void> {
  const { prefix, target } = writer;
  const needed = new Set([anchorName(prefix)]);
  for (const { tokenId, caBundle } of kept) {
    needed.add(tokenSecretName(prefix, tokenId));
    if (caBundle) needed.add(caSecretName(prefix, caBundle));
  }
  const older = [...lots.values()]
    .filter(({ revision }) => !kept.some(({ name }) => name === revision))
    .flatMap((lot) => [
      ...lot.pods.filter((pod) => !hasEnded(pod)),
      ...lot.jobs,
      ...(lot.deployment ? [lot.deployment] : []),
    ]);
  for (const secret of stamped(target.secrets.indexed(prefix)).filter(({ metadata }) => !needed.has(metadata.name))) {
    const token = secret.metadata.labels?.[LABEL.token];
    // No label says which CA bundle a Pod mounts, so old bundles stay until all old revisions have gone.
    if (older.some(({ metadata }) => !token || metadata.labels?.[LABEL.token] === token)) continue;
    if (token && (await podsStillRunning(target, { [LABEL.share]: prefix, [LABEL.token]: token })).length > 0) continue;
    await writer.delete(target.secrets, secret);
  }
}
