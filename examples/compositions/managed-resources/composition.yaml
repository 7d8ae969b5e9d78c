apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: agent-group
spec:
  compositeTypeRef: { apiVersion: platform.example.com/v1, kind: XAgentGroup }
  mode: Pipeline
  pipeline:
    - step: resources
      functionRef: { name: crossplane-contrib-function-go-templating }
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            {{ $xr := .observed.composite.resource }}
            apiVersion: tfagents.crossplane.io/v1alpha1
            kind: AgentPool
            metadata:
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: pool
            spec:
              providerConfigRef: { name: default }
              forProvider:
                name: {{ $xr.spec.claimRef.name | toJson }}
                fleetId: {{ $xr.spec.claimRef.namespace }}/{{ $xr.spec.claimRef.name }}
            ---
            apiVersion: tfagents.crossplane.io/v1alpha1
            kind: AgentToken
            metadata:
              name: {{ $xr.metadata.name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: token
            spec:
              providerConfigRef: { name: default }
              forProvider:
                agentPoolIdSelector: { matchControllerRef: true }
                cluster: {{ $xr.spec.cluster | toJson }}
                fleetId: {{ $xr.spec.claimRef.namespace }}/{{ $xr.spec.claimRef.name }}
            ---
            apiVersion: tfagents.crossplane.io/v1alpha1
            kind: AgentDeployment
            metadata:
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: agents
            spec:
              providerConfigRef: { name: default }
              forProvider:
                agentPoolIdSelector: { matchControllerRef: true }
                agentTokenRef:
                  name: {{ $xr.metadata.name }}
                cluster: {{ $xr.spec.cluster | toJson }}
                replicas: {{ $xr.spec.replicas }}
                fleetId: {{ $xr.spec.claimRef.namespace }}/{{ $xr.spec.claimRef.name }}
    - step: readiness
      functionRef: { name: crossplane-contrib-function-auto-ready }
