apiVersion: meta.pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-tfagents
  annotations:
    meta.crossplane.io/maintainer: The provider-tfagents authors
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Composes a fleet of HCP Terraform agents from provider-tfagents resources.
    meta.crossplane.io/readme: |
      Turns one fleet spec into an AgentPool, and an AgentToken and an AgentDeployment for each cluster. It runs in the
      AgentFleet Compositions or as a step of your own.
spec:
  crossplane:
    version: '>=v1.20.0-0'
  capabilities:
    - composition
