apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: project
spec:
  compositeTypeRef: { apiVersion: platform.example.com/v1, kind: Project }
  mode: Pipeline
  pipeline:
    - step: staging
      functionRef: { name: crossplane-contrib-function-tfagents }
      input:
        apiVersion: fn.tfagents.crossplane.io/v1alpha1
        kind: Input
        resourcePrefix: staging
        specPath: spec.staging
        statusPath: status.staging
        defaults:
          providerConfigRef: { name: default }
          autoscaling: { maxReplicas: 5 }
          clusters: [{ name: eastus }]
    - step: production
      functionRef: { name: crossplane-contrib-function-tfagents }
      input:
        apiVersion: fn.tfagents.crossplane.io/v1alpha1
        kind: Input
        resourcePrefix: production
        specPath: spec.production
        statusPath: status.production
        defaults:
          providerConfigRef: { name: default }
          autoscaling: { minReplicas: 2, maxReplicas: 20 }
          clusters: [{ name: eastus }, { name: westeurope }]
