apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: landing-zone
spec:
  compositeTypeRef: { apiVersion: platform.example.com/v1, kind: LandingZone }
  mode: Pipeline
  pipeline:
    - step: describe-fleet
      functionRef: { name: crossplane-contrib-function-go-templating }
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1
            kind: Context
            data:
              platform.example.com/fleet:
                clusters:
                  - name: {{ .observed.composite.resource.spec.region | toJson }}
                autoscaling:
                  maxReplicas: {{ .observed.composite.resource.spec.concurrentRuns }}
                podTemplate:
                  metadata:
                    labels:
                      cost-center: {{ .observed.composite.resource.spec.costCenter | toJson }}
    - step: fleet
      functionRef: { name: crossplane-contrib-function-tfagents }
      input:
        apiVersion: fn.tfagents.crossplane.io/v1alpha1
        kind: Input
        contextKey: platform.example.com/fleet
        statusPath: status.agents
        defaults:
          providerConfigRef: { name: default }
    - step: publish-pool-id
      functionRef: { name: crossplane-contrib-function-go-templating }
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          template: |
            apiVersion: v1
            kind: ConfigMap
            metadata:
              name: {{ .observed.composite.resource.metadata.name }}-terraform
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: settings
                gotemplating.fn.crossplane.io/ready: "True"
            data:
              agentPoolId: {{ .desired.composite.resource.status.agents.agentPoolId | default "" | toJson }}
