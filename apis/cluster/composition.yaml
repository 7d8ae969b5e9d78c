# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: xagentfleets.fleet.tfagents.crossplane.io
spec:
  compositeTypeRef:
    apiVersion: fleet.tfagents.crossplane.io/v1alpha1
    kind: XAgentFleet
  mode: Pipeline
  pipeline:
    - step: fleet
      functionRef:
        name: crossplane-contrib-function-tfagents
