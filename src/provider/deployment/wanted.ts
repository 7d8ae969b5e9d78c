import type { DeploymentObservation, DeploymentParameters } from '../../../apis/agent-deployment';
import type { TokenObservation, TokenParameters } from '../../../apis/agent-token';
import { configKeyFor } from '../config/configs';
import { isDeleting } from '../kube/objects';
import { findCondition } from '../runtime/conditions';
import { Waiting } from '../runtime/errors';
import type { Pass } from '../runtime/kind';
import { mayUse, tenantOf, uidOf } from '../runtime/managed';
import { missingSibling, poolIdOf } from '../runtime/references';
import type { Store } from '../runtime/store';
import type { DeploymentResource } from '../scaling/group';
import { currentIn } from '../token/ledger';
import type { Ledgers } from '../token/ledgers';
import { type Revision, revisionOf } from './revision';
import type { Site } from './site';
import { renderTemplate } from './template';

export type DeploymentPass = Pass<DeploymentParameters, DeploymentObservation>;

export interface TokenSources {
  tokens: Store<TokenParameters, TokenObservation>;
  ledgers: Ledgers;
}

/** The token that new agents should get, and the UID of its AgentToken. */
export function currentToken(
  resource: DeploymentResource,
  site: Site,
  { tokens, ledgers }: TokenSources,
): { id: string; owner: string } {
  const { agentTokenRef } = resource.spec.forProvider;
  const named = `AgentToken "${agentTokenRef.name}"`;
  const token = tokens.beside(resource, agentTokenRef);
  if (!token) throw missingSibling(resource, `${named} does not exist`);
  if (!mayUse(resource, tenantOf(token))) throw new Error(`${named} belongs to another namespace's claim`);
  if (configKeyFor(token) !== configKeyFor(resource)) throw missingSibling(token, `${named} uses another config`);
  const current = currentIn(ledgers.of(uidOf(token)));
  const synced = findCondition(token.status?.conditions, 'Synced');
  // A token that is being deleted waits for its holders, so it gets no new ones.
  if (isDeleting(token) && ![site.fallback, site.wanted].some((revision) => revision?.tokenId === current?.id)) {
    throw new Waiting(`waiting for ${named} to be replaced`);
  }
  if (current?.poolId === poolIdOf(resource)) {
    if (current.secret) return { id: current.id, owner: uidOf(token) };
    throw new Error(`${named} was imported, so its value is unknown; rotate it to get one`);
  }
  if (synced?.reason === 'ReconcileError') throw new Error(`${named} has no token: ${synced.message}`);
  if (current && token.spec.forProvider.agentPoolId === current.poolId) throw new Error(`${named} is for another pool`);
  throw new Waiting(`waiting for ${named}`);
}

const rendered = new WeakMap<Site, { inputs: unknown[]; revision: Revision }>();

/** Most passes follow a Pod's change, and find the revision's inputs as they were. */
export function wantedRevision(
  { resource, connection, events }: DeploymentPass,
  site: Site,
  tokenId: string,
): Revision {
  const { address, caBundle, spec } = connection;
  const identity = site.target?.identity ?? [];
  const inputs = [resource.spec, spec, identity, caBundle, tokenId];
  const last = rendered.get(site);
  if (last?.inputs.every((input, index) => input === inputs[index])) return last.revision;

  const parameters = resource.spec.forProvider;
  const cluster = connection.cluster(site.cluster);
  const { template, ignored } = renderTemplate({
    address,
    configTemplate: spec.podTemplate,
    cluster,
    parameters,
    identity,
  });
  if (ignored.length > 0)
    events.warn('ReservedVariable', `Ignored ${ignored.join(', ')} in podTemplate: the provider sets it`);
  const revision = revisionOf({ mode: parameters.mode, template, tokenId, caBundle });
  rendered.set(site, { inputs, revision });
  return revision;
}
