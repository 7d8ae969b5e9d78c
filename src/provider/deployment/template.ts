import type { DeploymentParameters } from '../../../apis/agent-deployment';
import { AGENT_CONTAINER } from '../../../apis/names';
import { isObject, mergePodTemplates, type PodTemplateInput } from '../../../apis/pod-template';
import type { ClusterConfig, Proxy } from '../../../apis/provider-config';
import type { PodTemplate } from '../kube/objects';
import { isOurKey, MANAGED_BY } from '../marks';
import { RESERVED_SECRET } from './names';

export type PodSpec = NonNullable<PodTemplate['spec']>;
type Container = PodSpec['containers'][number];

/** The longest that Terraform Enterprise lets an apply run. */
export const GRACE_SECONDS = 86_400;
export const RESERVED_VARIABLES = ['TFC_AGENT_TOKEN', 'TFC_AGENT_NAME', 'TFC_ADDRESS'];
const SINGLE = 'TFC_AGENT_SINGLE';

/** These pass the `baseline` Pod Security level. `restricted` also needs the image's user ID, which is not documented. */
const DEFAULTS: PodTemplateInput = {
  spec: {
    terminationGracePeriodSeconds: GRACE_SECONDS,
    enableServiceLinks: false,
    securityContext: { seccompProfile: { type: 'RuntimeDefault' } },
    containers: [
      {
        name: AGENT_CONTAINER,
        image: 'hashicorp/tfc-agent:1.31.0',
        // An agent that updates itself is no longer the revision that was proven.
        env: [{ name: 'TFC_AGENT_AUTO_UPDATE', value: 'disabled' }],
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
      },
    ],
  },
};
/** HashiCorp's stated minimum. Merged with a template's own resources, it could end up above their limit. */
const DEFAULT_RESOURCES = { requests: { cpu: '250m', memory: '2Gi' } };

export interface TemplateSources {
  address: string;
  configTemplate?: PodTemplateInput;
  cluster: Pick<ClusterConfig, 'podTemplate' | 'proxy'>;
  parameters: Pick<DeploymentParameters, 'mode' | 'podTemplate'>;
  /** The ServiceAccounts and Secrets behind the provider's own access to the cluster. */
  identity: string[];
}

/** The Pod template before a token and a revision are added, and the reserved variables that were dropped from it. */
export function renderTemplate(sources: TemplateSources): { template: PodTemplate; ignored: string[] } {
  const { address, configTemplate, cluster, parameters, identity } = sources;
  const merged = mergePodTemplates(
    DEFAULTS,
    proxyLayer(cluster.proxy),
    configTemplate,
    cluster.podTemplate,
    parameters.podTemplate,
  );
  refuseBorrowing(merged, identity);
  const spec = merged.spec as PodSpec;
  const [agent, ...sidecars] = spec.containers as [Container, ...Container[]];
  const job = parameters.mode === 'Job';

  const given = agent.env ?? [];
  if (!job && given.some(({ name, value = '' }) => name === SINGLE && !/^(false|f|0)$/i.test(value))) {
    throw new Error(`${SINGLE} would make a Deployment's agents crash-loop; remove it and set mode: Job`);
  }
  const env = [
    { name: 'TFC_AGENT_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    { name: 'TFC_ADDRESS', value: literal(address) },
    ...(job ? [{ name: SINGLE, value: 'true' }] : []),
    ...given.filter(({ name }) => !RESERVED_VARIABLES.includes(name) && name !== SINGLE),
  ];
  const main = { resources: DEFAULT_RESOURCES, ...agent, env };
  // As native sidecars they stop when the agent does, and cannot keep a finished Job alive.
  const native = [
    ...(spec.initContainers ?? []),
    ...sidecars.map((sidecar) => ({ ...sidecar, restartPolicy: 'Always' })),
  ];
  const template = {
    metadata: {
      labels: withoutOurKeys(merged.metadata?.labels),
      annotations: withoutOurKeys(merged.metadata?.annotations),
    },
    spec: {
      // Terraform code runs in these Pods, so it gets Kubernetes credentials only when the template asks for them.
      ...(spec.serviceAccountName ? {} : { automountServiceAccountToken: false }),
      ...spec,
      restartPolicy: job ? 'Never' : 'Always',
      ...(job && sidecars.length > 0
        ? { containers: [main], initContainers: native }
        : { containers: [main, ...sidecars] }),
    },
  };
  return { template, ignored: given.map(({ name }) => name).filter((name) => RESERVED_VARIABLES.includes(name)) };
}

/** A stop signal ends ordinary sidecars at once, and a short grace period ends the agent, either of which can fail a run. */
export function survivesSignal({ spec }: PodTemplate): boolean {
  return spec?.containers.length === 1 && (spec.terminationGracePeriodSeconds ?? 0) >= GRACE_SECONDS;
}

/** Both spellings, because the agent, Terraform's providers and git do not agree on one. */
function proxyLayer({ httpProxy, httpsProxy, noProxy }: Proxy = {}): PodTemplateInput {
  const env = Object.entries({ HTTP_PROXY: httpProxy, HTTPS_PROXY: httpsProxy, NO_PROXY: noProxy }).flatMap(
    ([name, value]) =>
      value ? [name, name.toLowerCase()].map((spelling) => ({ name: spelling, value: literal(value) })) : [],
  );
  return { spec: { containers: [{ name: AGENT_CONTAINER, env }] } };
}

/** Kubernetes expands `$(NAME)` in values, and reads `$$` as one dollar sign. */
function literal(text: string): string {
  return text.replaceAll('$', '$$$$');
}

function withoutOurKeys(map: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(map).filter(([key]) => !isOurKey(key) && !(key in MANAGED_BY)));
}

/** Looks at every string, because Secrets can be named in many fields, and in annotations that webhooks act on. */
function refuseBorrowing(value: unknown, identity: string[], field = ''): void {
  if (Array.isArray(value)) for (const item of value) refuseBorrowing(item, identity, field);
  else if (isObject(value))
    for (const [key, item] of Object.entries(value)) refuseBorrowing(item, identity, `${field}.${key}`);
  else if (typeof value === 'string') {
    if (RESERVED_SECRET.test(value)) throw new Error(`podTemplate${field} names one of the provider's own Secrets`);
    if (identity.includes(value) && /(serviceAccount(Name)?|secretName|secret(Key)?(Ref|s)?\.name)$/i.test(field)) {
      throw new Error(`podTemplate${field} names "${value}", which is the provider's own identity in this cluster`);
    }
  }
}
