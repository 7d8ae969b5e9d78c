import type { DeploymentParameters } from '../../../apis/agent-deployment';
import { isDeleting } from '../kube/objects';
import type { Assignment } from '../scaling/members';
import type { Scaler } from '../scaling/scaler';
import { tokenLabel, tokenSecretName } from './names';
import { type Revision, revisionOf } from './revision';
import type { TokenLender } from './secrets';
import type { Site } from './site';
import { assignmentFor } from './sizing';
import { currentToken, type DeploymentPass, type TokenSources, wantedRevision } from './wanted';
import type { Writer } from './writer';

/** What a share should look like. */
export interface Goal extends Assignment {
  wanted: Revision;
  /** The last revision that proved itself. It is the wanted one unless a rollout is under way. */
  fallback: Revision;
  /** The share is being drained or deleted. */
  retiring: boolean;
  protection: DeploymentParameters['evictionProtection'];
  tokens: TokenLender;
  /** The labels of tokens that have been revoked. Their agents are dead, whatever the list says. */
  revoked: Set<string>;
  /** Why the spec or the token cannot be used. The fallback is then all that is wanted. */
  problem?: Error;
}

type Revisions = Pick<Goal, 'wanted' | 'fallback' | 'problem'>;

/** Throws only if there is nothing at all to run. */
export async function goalFor(
  pass: DeploymentPass,
  site: Site,
  writer: Writer,
  sources: TokenSources & { scaler: Scaler },
): Promise<Goal> {
  const { resource } = pass;
  const { ledgers, tokens, scaler } = sources;
  const { agentTokenRef, drain = false, evictionProtection } = resource.spec.forProvider;
  return {
    ...(await chooseRevisions(pass, site, writer, sources)),
    ...assignmentFor(pass, site, scaler),
    retiring: drain || isDeleting(resource),
    protection: evictionProtection,
    tokens: ledgers,
    revoked: new Set(ledgers.revokedFor(tokens.beside(resource, agentTokenRef)).map(tokenLabel)),
  };
}

async function chooseRevisions(
  pass: DeploymentPass,
  site: Site,
  writer: Writer,
  sources: TokenSources,
): Promise<Revisions> {
  const { ledgers } = sources;
  const { target, prefix } = writer;
  const canStartAgents = ({ tokenId }: Revision): boolean =>
    !ledgers.isRevoked(tokenId) &&
    (ledgers.valueOf(tokenId) ?? writer.get(target.secrets, tokenSecretName(prefix, tokenId))) !== undefined;

  let { fallback } = site;
  // A share that is going starts no rollout, and needs a new token only if its own has stopped working.
  const going = isDeleting(pass.resource);
  if (going && fallback && canStartAgents(fallback)) return { wanted: fallback, fallback };
  try {
    const token = currentToken(pass.resource, site, sources);
    await ledgers.lend(token, { cluster: site.cluster, namespace: target.namespace });
    // The proven template outlives its token, or a leak during a bad rollout would leave nothing that works.
    // A drained share runs no canary, so it would otherwise hold its old token for good.
    const emptied = pass.resource.spec.forProvider.drain && site.desired === 0 && site.stock().pods.size === 0;
    if (fallback && (emptied || !canStartAgents(fallback))) fallback = revisionOf({ ...fallback, tokenId: token.id });
    const wanted = going && fallback ? fallback : wantedRevision(pass, site, token.id);
    return { wanted, fallback: fallback ?? wanted };
  } catch (problem) {
    if (!fallback) throw problem;
    return { wanted: fallback, fallback, problem: problem as Error };
  }
}
