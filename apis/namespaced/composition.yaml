# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: agentfleets.fleet.tfagents.m.crossplane.io
spec:
  compositeTypeRef:
    apiVersion: fleet.tfagents.m.crossplane.io/v1alpha1
    kind: AgentFleet
  mode: Pipeline
  pipeline:
    - step: fleet
      functionRef:
        name: crossplane-contrib-function-tfagents
