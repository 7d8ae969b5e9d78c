import { AGENT_CONTAINER } from '../../../apis/names';
import type { PodTemplateInput } from '../../../apis/pod-template';
import { GRACE_SECONDS, RESERVED_VARIABLES } from '../../provider/deployment/template';
import { type Container, type Note, type OldDeployment, POOL_LABEL } from './operator';

const SINGLE = 'TFC_AGENT_SINGLE';
const ADDRESS = 'TFC_ADDRESS';
const SET_BY_PROVIDER = [...RESERVED_VARIABLES, SINGLE];

type PodSpec = NonNullable<OldDeployment['spec']>;

/** The fleet's `mode` and `podTemplate`, each undefined where our default says the same. */
export function convertPods(
  { spec, labels = {}, annotations }: OldDeployment,
  address: string,
  note: Note,
): { mode?: 'Job'; podTemplate?: PodTemplateInput } {
  // With the operator's selector label, the hand-over would delete our Pods along with the old ones.
  const { [POOL_LABEL]: _selector, ...otherLabels } = labels;
  const metadata = unlessEmpty({ labels: unlessEmpty(otherLabels), annotations: unlessEmpty(annotations) });
  if (!spec) return { podTemplate: unlessEmpty({ metadata }) };

  const agent = agentAmong(spec.containers, note);
  const valueOf = (variable: string): string | undefined => agent.env?.find(({ name }) => name === variable)?.value;
  const ownAddress = URL.parse(valueOf(ADDRESS) ?? '')?.origin;
  if (ownAddress && ownAddress !== new URL(address).origin) {
    throw new Error(`its agents use ${ownAddress}, not ${address}: give the operator's address with --address`);
  }
  const single = /^(1|t|true)$/i.test(valueOf(SINGLE) ?? '');
  if (single) note(`${SINGLE} becomes mode: Job, which gives each plan and apply a fresh Pod`);
  return { mode: single ? 'Job' : undefined, podTemplate: { metadata, spec: convertSpec(spec, agent, note) } };
}

/** The operator gives the token to every container, so it never has to know which is the agent. */
function agentAmong(containers: Container[], note: Note): Container {
  const byImage = containers.filter(({ image }) => image?.includes(AGENT_CONTAINER));
  const named = containers.find(({ name }) => name === AGENT_CONTAINER);
  const agent = named ?? byImage[0] ?? containers[0]!;
  if (containers.length > 1) {
    note(`container "${agent.name}" is taken for the agent, and the others get no token`);
    note(
      'deleting an old Pod stops its other containers at once: if runs need them, retire the old agents when they are idle',
    );
  }
  if (!named) note(`container "${agent.name}" is renamed "${AGENT_CONTAINER}"`);
  return agent;
}

function convertSpec(old: PodSpec, agent: Container, note: Note): Record<string, unknown> {
  // A Deployment's restart policy can only be Always, and a Job's cannot.
  const { restartPolicy, ...spec } = old;
  const grace = spec.terminationGracePeriodSeconds;
  if (grace !== undefined && grace < GRACE_SECONDS) {
    note(`terminationGracePeriodSeconds: ${grace} is left out, so that a stopping agent has 24 hours for its job`);
    delete spec.terminationGracePeriodSeconds;
  }
  spec.containers = spec.containers.map((container) => {
    const reserved = container.env?.filter(({ name }) => SET_BY_PROVIDER.includes(name)) ?? [];
    for (const { name } of reserved) {
      if (name !== SINGLE) note(`${name} is left out of container "${container.name}": the provider sets it`);
    }
    const env = unlessEmpty(container.env?.filter((variable) => !reserved.includes(variable)));
    return { ...container, name: container === agent ? AGENT_CONTAINER : container.name, env };
  });
  // The downward API refers to containers by name.
  const follow = (key: string, value: unknown): unknown =>
    key === 'containerName' && value === agent.name ? AGENT_CONTAINER : value;
  return JSON.parse(JSON.stringify(spec, follow)) as Record<string, unknown>;
}

export function unlessEmpty<T extends object>(value: T | undefined): T | undefined {
  return Object.values(value ?? {}).some((item) => item !== undefined) ? value : undefined;
}
