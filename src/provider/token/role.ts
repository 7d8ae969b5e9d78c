import type { Sites } from '../deployment/sites';
import { isDeleting } from '../kube/objects';
import { Conflict, Waiting } from '../runtime/errors';
import { ageMs, externalNameOf } from '../runtime/managed';
import type { MemberView } from '../scaling/members';
import type { Book } from './book';

// Whether this control plane should make an AgentToken's token, and whether it is time to.

/** How long a token that only a deployment could use waits for that deployment to be created. */
const USER_ARRIVES_MS = 5_000;

export type Role = MemberView['role'];

/** A token with no `cluster` and no connection Secret is for its deployments' clusters. */
export function roleOf({ pass: { resource, connection }, users }: Book, sites: Sites): Role {
  const { forProvider, writeConnectionSecretToRef } = resource.spec;
  if (forProvider.cluster) {
    // A cluster that has left the config need not hold up the deletion of a token that never went there.
    const { lost, peer } = isDeleting(resource)
      ? (connection.spec.clusters?.find(({ name }) => name === forProvider.cluster) ?? {})
      : connection.cluster(forProvider.cluster);
    return lost ? 'lost' : peer ? 'peer' : 'local';
  }
  const [role = 'local', ...others] = new Set(users.map((user) => sites.get(user)?.role ?? 'local'));
  return writeConnectionSecretToRef || others.length > 0 ? 'local' : role;
}

/** The cluster may hold a token from an earlier life. Making a new one before looking would restart every agent. */
export function awaitUsers({ pass, users, ledger }: Book, sites: Sites): void {
  const { resource } = pass;
  const ownerships = users.map((user) => sites.get(user)?.ownership);
  const first = users[0] && `AgentDeployment "${users[0].metadata.name}"`;
  if (first && ownerships.every((ownership) => ownership === 'foreign'))
    throw new Conflict(`its agents' workloads belong to someone else; see ${first}`);

  const looked = ownerships.some((ownership) => ownership === 'none' || ownership === 'ours');
  if (looked || ledger || resource.spec.writeConnectionSecretToRef) return;
  if (first) throw new Waiting(`waiting for ${first} to reach its cluster`);
  if (externalNameOf(resource) || ageMs(resource) >= USER_ARRIVES_MS) return;
  pass.revisit(USER_ARRIVES_MS - ageMs(resource));
  throw new Waiting('waiting for an AgentDeployment to refer to it');
}
