# A fixed number of agents in one cluster, composed from the three managed resources without our function.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xagentgroups.platform.example.com
spec:
  group: platform.example.com
  names: { kind: XAgentGroup, plural: xagentgroups }
  claimNames: { kind: AgentGroup, plural: agentgroups }
  defaultCompositeDeletePolicy: Foreground
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [cluster]
              properties:
                cluster:
                  type: string
                  x-kubernetes-validations: [{ rule: self == oldSelf, message: cannot be changed }]
                replicas: { type: integer, minimum: 0, default: 1 }
