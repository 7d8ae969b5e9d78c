apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: runner-large
  labels: { size: large }
spec:
  compositeTypeRef: { apiVersion: platform.example.com/v1, kind: XRunner }
  mode: Pipeline
  pipeline:
    - step: fleet
      functionRef: { name: crossplane-contrib-function-tfagents }
      input:
        apiVersion: fn.tfagents.crossplane.io/v1alpha1
        kind: Input
        specPath: spec.agents
        statusPath: status.agents
        defaults:
          mode: Deployment
          tokenRotation: { interval: 720h }
        overrides:
          providerConfigRef: { name: default }
          autoscaling: { minReplicas: 4, maxReplicas: 50 }
          clusters: [{ name: eastus }, { name: westeurope }]
          podTemplate:
            spec:
              containers:
                - name: tfc-agent
                  resources: { limits: { memory: 8Gi } }
