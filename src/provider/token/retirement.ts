import { isDeepStrictEqual } from 'node:util';
import { durationMs } from '../../../apis/duration';
import { prefixOfAgent, tokenLabel } from '../deployment/names';
import { podsStillRunning } from '../deployment/secrets';
import { placementOf } from '../deployment/sites';
import { stamped } from '../deployment/stock';
import { SLOT_WINDOW_MS, usesSlot } from '../hcp/agents';
import { isDeleting, type Secret, secrets } from '../kube/objects';
import { ANNOTATION, LABEL, selectorOf } from '../marks';
import { annotationOf } from '../runtime/managed';
import type { Book } from './book';
import { type Entry, type Place, without } from './ledger';

/** How long people get to move their own agents to a new token, when they have not said. */
const DEFAULT_OVERLAP_MS = 86_400_000;
const RECHECK_MS = 5_000;
const SLOW_RECHECK_MS = 60_000;

const HANDED_OVER = Symbol('another control plane looks after it now');

/** Revokes a token if nothing needs it. Otherwise returns what does. */
export function retire(book: Book, token: Entry, controlPlane: string): Promise<string | undefined> {
  return book.exclusively(token, () => revokeUnlessNeeded(book, token, controlPlane));
}

async function revokeUnlessNeeded(book: Book, token: Entry, controlPlane: string): Promise<string | undefined> {
  const { events } = book.pass;
  const needs = await Promise.all(book.placesOf(token).map((place) => neededAt(place, token, book, controlPlane)));
  const handedOver = needs.includes(HANDED_OVER);
  const need =
    needs.find((candidate) => typeof candidate === 'string') ??
    (handedOver ? undefined : await neededOutside(token, book));
  if (need) return `token "${token.id}" stays valid while ${need}`;
  if (handedOver) events.normal('TokenHandedOver', `Left token "${token.id}" to another control plane`);
  else {
    await book.revoke(token);
    events.normal('TokenRevoked', `Revoked token "${token.id}", which nothing uses any more`);
  }
  await book.change((ledger) => without(ledger, token.id));
  return undefined;
}

/** Forgets clusters that the token's users have left, so that removing one from the config holds up no revocation. */
export async function forgetVacatedPlaces(book: Book, token: Entry, controlPlane: string): Promise<void> {
  const occupied = book.placesOf({ ...token, places: [] });
  for (const place of token.places.filter((at) => !occupied.some((other) => isDeepStrictEqual(at, other)))) {
    if (book.users.some((user) => !placementOf(user))) return;
    if (await neededAt(place, token, book, controlPlane).catch(() => true)) continue;
    const left = (entry: Entry): Entry =>
      entry.id === token.id ? { ...entry, places: entry.places.filter((at) => !isDeepStrictEqual(at, place)) } : entry;
    await book.change((ledger) => ({ ...ledger, tokens: ledger.tokens.map(left) }));
  }
}

async function neededAt(
  place: Place,
  token: Entry,
  book: Book,
  controlPlane: string,
): Promise<string | typeof HANDED_OVER | undefined> {
  const { connection } = book.pass;
  const cluster = connection.cluster(place.cluster);
  if (cluster.lost) return undefined;
  if (cluster.peer) return token.places.some((at) => at.cluster === place.cluster) ? HANDED_OVER : undefined;
  const target = await connection.target({ ...cluster, namespace: place.namespace });
  const labels = { [LABEL.token]: tokenLabel(token.id) };
  const verdictOn = (holders: Secret[]): string | typeof HANDED_OVER | undefined => {
    if (holders.some((secret) => annotationOf(secret, ANNOTATION.controlPlane) !== controlPlane)) return HANDED_OVER;
    return holders.length > 0 ? inUse : undefined;
  };
  const inUse = `agents in cluster "${place.cluster}" have it`;
  book.pass.revisit(RECHECK_MS);
  if (target.problem) return `cluster "${place.cluster}" cannot be checked: ${target.problem}`;

  // The cache can show that the token is needed. Only the API server can show that it is not.
  const cached = stamped(target.secrets.all()).filter(
    ({ metadata }) => metadata.labels?.[LABEL.token] === labels[LABEL.token],
  );
  if (verdictOn(cached) === inUse) return inUse;
  const { items } = await target.client.list(secrets, {
    namespace: place.namespace,
    labelSelector: selectorOf(labels),
  });
  return verdictOn(stamped(items)) ?? ((await podsStillRunning(target, labels)).length > 0 ? inUse : undefined);
}

/** Nothing links an agent to its token, so any agent that is not in one of our Pods may have a published one. */
async function neededOutside(token: Entry, book: Book): Promise<string | undefined> {
  const { pass } = book;
  if (!token.published) return undefined;
  const { resource, connection } = pass;
  const overlap = resource.spec.forProvider.rotation?.overlap;
  const leftMs = isDeleting(resource)
    ? 0
    : (token.retiredAt ?? 0) + (overlap ? durationMs(overlap) : DEFAULT_OVERLAP_MS) - Date.now();
  if (overlap && !isDeleting(resource)) {
    pass.revisit(Math.max(leftMs, 0));
    return leftMs > 0 ? 'its overlap lasts' : undefined;
  }

  pass.revisit(leftMs > 0 ? SLOW_RECHECK_MS : RECHECK_MS);
  if (!(await book.listed(token.poolId)).find(({ id }) => id === token.id)?.used) return undefined;
  const { agents, complete } = await connection.hcp.agents.list(token.poolId, SLOT_WINDOW_MS);
  const outside = agents.filter((agent) => usesSlot(agent) && !prefixOfAgent(agent.name));
  if (!complete || outside.some(({ status }) => status !== 'idle')) return 'an agent outside Kubernetes is busy';
  if (outside.length > 0 && leftMs > 0) return 'agents outside Kubernetes have time to move to the new one';
  // After an outage, agents that have yet to ping again are in no list of recent pings. The pool still counts them.
  const counted = (await connection.hcp.pools.get(token.poolId))?.agentCount ?? 0;
  return counted > agents.filter(usesSlot).length ? 'some agents of the pool have not been heard from' : undefined;
}
