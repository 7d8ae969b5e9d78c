import type { PoolObservation, PoolParameters } from '../../../apis/agent-pool';
import { TAKE_OVER } from '../../../apis/names';
import type { Pool } from '../hcp/pools';
import { isDeleting } from '../kube/objects';
import { ANNOTATION } from '../marks';
import { Conflict } from '../runtime/errors';
import type { Pass } from '../runtime/kind';
import { annotationOf, externalNameOf, may, uidOf } from '../runtime/managed';
import type { Store } from '../runtime/store';
import type { PoolResource } from '../scaling/group';
import { fleetMark, markIn } from '../token/description';
import type { PoolRecords } from './records';

export type PoolPass = Pass<PoolParameters, PoolObservation>;

interface Sources {
  pools: Store<PoolParameters, PoolObservation>;
  records: PoolRecords;
}

const NAME_TAKEN = 'the name is taken; to use that pool, set pool.management to Adopt (on an AgentPool, adoptExisting)';

/** The resource's pool: by its external name, or else by name if it may have that one. */
export async function findPool(pass: PoolPass, sources: Sources): Promise<Pool | undefined> {
  const { resource, connection } = pass;
  const { name } = resource.spec.forProvider;
  const id = externalNameOf(resource);
  const pool = id === undefined ? undefined : await connection.hcp.pools.get(id);
  if (pool) connection.allowPoolName(pool.name);
  if (pool && !leaves(resource, pool)) return pool;
  const { location = locationOf(pass) } = resource.status?.atProvider ?? {};
  if (id && !pool && location !== locationOf(pass)) {
    throw new Error(
      `agent pool "${id}" is at ${location}, but the config now leads to ${locationOf(pass)}; a fleet cannot move there`,
    );
  }
  if (id && !pool && !name && !annotationOf(resource, 'crossplane.io/external-create-succeeded')) {
    if (isDeleting(resource)) return undefined;
    throw new Error(`agent pool "${id}" does not exist, or the API token lacks permission to see it`);
  }

  connection.allowPoolName(nameOf(resource));
  const named = await connection.hcp.pools.findByName(nameOf(resource));
  if (named) return (await mayTake(pass, named, sources)) ? named : undefined;
  if (may(resource, 'Create') && !isDeleting(resource)) return undefined;
  if (pool || isDeleting(resource)) return pool;
  throw new Error(`agent pool "${nameOf(resource)}" does not exist, or the API token lacks permission to see it`);
}

/** Whether a pool that has our name is ours to use. */
async function mayTake(pass: PoolPass, pool: Pool, { records, pools }: Sources): Promise<boolean> {
  const { resource } = pass;
  const makers = await records.makersOf(pass, pool);
  const rival = makers
    .map((uid) => pools.byUid(uid))
    .find((maker) => maker && uidOf(maker) !== uidOf(resource) && !isDeleting(maker));
  if (isDeleting(resource)) return makers.includes(uidOf(resource));
  if (makers.length > 0 && !rival) {
    await records.confirm(resource, pool.id);
    for (const uid of makers) if (uid !== uidOf(resource)) await records.remove(uid);
    return true;
  }
  if (resource.spec.forProvider.adoptExisting) {
    await pass.annotate({ [ANNOTATION.adopted]: pool.id });
    return true;
  }
  const others = rival ? [] : await controlPlanesIn(pass, pool);
  if (others.includes(annotationOf(resource, TAKE_OVER) ?? '')) return true;
  const failure = `cannot create agent pool "${pool.name}": ${NAME_TAKEN}`;
  const latest = others.at(-1);
  if (!latest) throw new Error(failure);
  const message = `${failure}; or, to take this fleet from control plane ${latest}, set the annotation ${TAKE_OVER}: "${latest}"`;
  pass.report({ verdicts: [{ type: 'Degraded', holds: true, reason: 'Conflict', message }] });
  throw new Conflict(message);
}

/** Whether a new name in the spec means another pool, because this one is not the resource's to rename. */
function leaves(resource: PoolResource, pool: Pool): boolean {
  const { name = pool.name, adoptExisting } = resource.spec.forProvider;
  if (name === pool.name) return false;
  if (adoptExisting) return !may(resource, 'Update');
  return annotationOf(resource, ANNOTATION.adopted) === pool.id && resource.status?.atProvider?.name === pool.name;
}

export function locationOf({ connection }: PoolPass): string {
  return `${connection.address}/app/${connection.hcp.name.toLowerCase()}`;
}

export function nameOf({ spec, metadata }: PoolResource): string {
  return spec.forProvider.name ?? metadata.name.replaceAll('.', '-');
}

/** The control planes that made this fleet's tokens in the pool, oldest token first. */
export async function controlPlanesIn({ resource, connection }: PoolPass, pool: Pool): Promise<string[]> {
  const marks = (await connection.hcp.tokens.list(pool.id)).map(({ description }) => markIn(description));
  return marks.flatMap((mark) => (mark?.fleet === fleetMark(resource) ? mark.controlPlane : []));
}
