import { FLEET_SHORT_NAMES, fleetSpec, fleetStatus } from '../../apis/agent-fleet';
import { FLEET_GROUPS, type Scope, VERSION } from '../../apis/names';
import { column, conditionColumn, structuralSchema } from './schema';

export const ABOUT_FLEET = 'The agents of one HCP Terraform agent pool, across Kubernetes clusters.';

/** Crossplane names a dependency after its repository path, with a dash for the slash. */
const FUNCTION_NAME = 'crossplane-contrib-function-tfagents';

const COMPOSITE_KINDS: Record<Scope, string> = { cluster: 'XAgentFleet', namespaced: 'AgentFleet' };

function nameOf(scope: Scope): string {
  return `${COMPOSITE_KINDS[scope].toLowerCase()}s.${FLEET_GROUPS[scope]}`;
}

export function definition(scope: Scope): object {
  const fleet = {
    kind: 'AgentFleet',
    plural: 'agentfleets',
    shortNames: [FLEET_SHORT_NAMES[scope]],
    categories: ['tfagents', 'tffleets'],
  };
  const spec = structuralSchema(fleetSpec, { nullable: true });
  if (scope === 'cluster') delete spec.properties?.providerConfigRef?.properties?.kind;
  const flavour =
    scope === 'cluster'
      ? {
          names: { kind: 'XAgentFleet', plural: 'xagentfleets' },
          claimNames: fleet,
          // The claim then lasts as long as its agents drain.
          defaultCompositeDeletePolicy: 'Foreground',
        }
      : { scope: 'Namespaced', names: fleet };
  return {
    apiVersion: `apiextensions.crossplane.io/${scope === 'cluster' ? 'v1' : 'v2'}`,
    kind: 'CompositeResourceDefinition',
    metadata: { name: nameOf(scope) },
    spec: {
      group: FLEET_GROUPS[scope],
      ...flavour,
      defaultCompositionRef: { name: nameOf(scope) },
      versions: [
        {
          name: VERSION,
          served: true,
          referenceable: true,
          additionalPrinterColumns: [
            column('POOL', '.status.agentPoolId'),
            column('WAITING', '.status.demand.waiting', 'integer'),
            column('BUSY', '.status.demand.busy', 'integer'),
            column('DESIRED', '.status.demand.desired', 'integer'),
            conditionColumn('Degraded'),
          ],
          schema: {
            openAPIV3Schema: {
              type: 'object',
              description: ABOUT_FLEET,
              properties: { spec, status: structuralSchema(fleetStatus) },
            },
          },
        },
      ],
    },
  };
}

export function composition(scope: Scope): object {
  return {
    apiVersion: 'apiextensions.crossplane.io/v1',
    kind: 'Composition',
    metadata: { name: nameOf(scope) },
    spec: {
      compositeTypeRef: { apiVersion: `${FLEET_GROUPS[scope]}/${VERSION}`, kind: COMPOSITE_KINDS[scope] },
      mode: 'Pipeline',
      pipeline: [{ step: 'fleet', functionRef: { name: FUNCTION_NAME } }],
    },
  };
}
