import { GRACE_SECONDS } from '../../provider/deployment/template';
import type { ObjectRef } from '../../provider/kube/objects';
import type { Converted, NewObject, Settings } from './convert';
import { labelOf, type OldObject, POOL_LABEL, tokenSecretOf } from './operator';

const SAVED_AS = 'migrated.yaml';
const PAUSED = 'app.terraform.io/paused';

interface Step {
  /** Lines of prose. */
  about: string[];
  /** A comment among them has its own line, since an interactive zsh would take a trailing one for arguments. */
  commands: string[];
}

/** The hand-over as commented shell commands. Each step covers every object, as one file is applied for them all. */
export function handOver(converted: Converted[], settings: Settings): string {
  const steps = [
    access(converted, settings),
    disarm(converted),
    pause(converted),
    apply(converted),
    retire(converted),
    remove(converted),
    revoke(converted, settings),
    dropFloors(converted, settings),
  ].filter(({ commands }) => commands.length > 0);
  const text = steps.map(({ about, commands }, index) =>
    [...about.map((line, row) => `# ${row === 0 ? `${index + 1}.` : '  '} ${line}`), ...commands].join('\n'),
  );
  const opening =
    `# Save the new objects as ${SAVED_AS}. Stop whatever syncs the old ones, such as Argo CD or Flux.\n` +
    '# Then take these steps one at a time, and stop if a command fails.';
  return [opening, ...text].join('\n\n');
}

function access(converted: Converted[], { cluster }: Settings): Step {
  const namespaces = new Set(poolsOf(converted).map(({ metadata }) => metadata.namespace));
  return {
    about: ['Let the provider run agents where the old ones run.'],
    commands: [...namespaces].map((name) => `tfagents cluster-access ${cluster} -n ${name} | kubectl apply -f -`),
  };
}

function disarm(converted: Converted[]): Step {
  const columns =
    'NAMESPACE:.metadata.namespace,NAME:.metadata.name,POOL:.spec.agentPool,POLICY:.spec.managementPolicy';
  return {
    about: [
      "Keep the operator from deleting pools and revoking tokens. The last command lists all the operator's AgentTokens:",
      'any other on these pools with the policy "owner" must be switched to "merge" too.',
    ],
    commands: [
      ...converted.flatMap(({ old }) => [
        patch(oldRef(old), {
          deletionPolicy: 'retain',
          managementPolicy: old.kind === 'AgentToken' ? 'merge' : undefined,
        }),
        ...(old.status?.agentTokens
          ? []
          : [
              '# Note the IDs of its tokens:',
              `kubectl get ${oldRef(old)} -o 'jsonpath={.status.agentTokens[*].id}{"\\n"}'`,
            ]),
      ]),
      `kubectl get agenttokens.app.terraform.io -A -o custom-columns=${columns}`,
    ],
  };
}

function pause(converted: Converted[]): Step {
  return {
    about: [
      'Pause the old pools. Their agents keep working. Go on once the operator logs "reconciliation is paused" for each.',
      'From here on, unpausing a pool that is not being deleted revokes our tokens at once.',
    ],
    commands: poolsOf(converted).map((old) => `kubectl annotate --overwrite ${oldRef(old)} ${PAUSED}=true`),
  };
}

function apply(converted: Converted[]): Step {
  const objects = converted.flatMap(({ objects }) => objects);
  const fleets = objects.filter(({ kind }) => kind === 'AgentFleet');
  return {
    about: [`Apply the new objects${fleets.length > 0 ? ', and see that our agents have registered' : ''}.`],
    commands: [
      `kubectl apply -f ${SAVED_AS}`,
      ...objects.map((object) => `kubectl wait ${newRef(object)} --for=condition=Ready --timeout=15m`),
      ...fleets.map(({ metadata }) => `tfagents status ${metadata.name} -n ${metadata.namespace}`),
    ],
  };
}

/** Scaling the Deployment down would give a busy agent only its old grace period, and editing that would roll it. */
function retire(converted: Converted[]): Step {
  const deployed = converted.flatMap(({ old }) => (old.kind === 'AgentPool' && old.spec.agentDeployment ? [old] : []));
  return {
    about: ['Retire the old agents. Each finishes its job first, and the last command waits for that.'],
    commands: deployed.flatMap(({ metadata: { name, namespace } }) => [
      `kubectl delete deployment agents-of-${name} -n ${namespace} --cascade=orphan`,
      `kubectl delete replicasets -l ${POOL_LABEL}=${name} -n ${namespace} --cascade=orphan`,
      `kubectl delete pods -l ${POOL_LABEL}=${name} -n ${namespace} --grace-period=${GRACE_SECONDS}`,
    ]),
  };
}

function remove(converted: Converted[]): Step {
  const moves = converted.flatMap(({ old, tokens }) =>
    tokens.map(
      ({ key, secret }) =>
        `in ${old.metadata.namespace}, from Secret ${tokenSecretOf(old)}, key ${JSON.stringify(key)}, to Secret ${secret}, key "token"`,
    ),
  );
  return {
    about: [
      'Delete the old objects. Their API token Secrets must still exist. A pool is deleted first and unpaused second.',
      ...(moves.length > 0 ? ["An old pool's Secret goes with it, so first move whatever uses these tokens:"] : []),
      ...moves.map((move) => `- ${move}`),
    ],
    commands: converted.map(({ old }) =>
      old.kind === 'AgentPool'
        ? `kubectl delete ${oldRef(old)} --wait=false && kubectl annotate ${oldRef(old)} ${PAUSED}-`
        : `kubectl delete ${oldRef(old)}`,
    ),
  };
}

function revoke(converted: Converted[], { address }: Settings): Step {
  const headers = `-H "Authorization: Bearer $TFE_TOKEN" -H 'Content-Type: application/vnd.api+json'`;
  const curl = (id: string): string =>
    `curl -fsS -X DELETE ${headers} ${quote(`${address}/api/v2/authentication-tokens/`)}${id}`;
  return {
    about: [
      'Revoke the old tokens, once nothing uses them: an agent on a revoked token dies in the middle of its job.',
    ],
    commands: converted.flatMap(
      ({ old }) =>
        old.status?.agentTokens?.flatMap(({ id, name }) => [
          `# ${JSON.stringify(name)} of ${labelOf(old)}:`,
          curl(id),
        ]) ?? [`# With ID set to each that you noted of ${labelOf(old)}:`, curl('"${ID:?}"')],
    ),
  };
}

function dropFloors(converted: Converted[], { cluster }: Settings): Step {
  return {
    about: [
      `Drop the clusters' minReplicas, in ${SAVED_AS} too. It made an agent start while the old ones had the work.`,
    ],
    commands: converted
      .flatMap(({ objects, temporaryFloor }) => (temporaryFloor ? objects : []))
      .map((fleet) => patch(newRef(fleet), { clusters: [{ name: cluster }] })),
  };
}

function poolsOf(converted: Converted[]): OldObject[] {
  return converted.map(({ old }) => old).filter(({ kind }) => kind === 'AgentPool');
}

function patch(ref: string, spec: object): string {
  return `kubectl patch ${ref} --type=merge -p ${quote(JSON.stringify({ spec }))}`;
}

function oldRef({ kind, metadata }: OldObject): string {
  return refOf(kind, 'app.terraform.io', metadata);
}

function newRef({ kind, apiVersion, metadata }: NewObject): string {
  return refOf(kind, apiVersion.replace(/\/.*/, ''), metadata);
}

/** Always with the group, since the operator's kinds and ours have the same names. */
function refOf(kind: string, group: string, { name, namespace }: ObjectRef): string {
  return `${kind.toLowerCase()}s.${group}/${name}${namespace ? ` -n ${namespace}` : ''}`;
}

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
