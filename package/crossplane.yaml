apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-tfagents
  annotations:
    meta.crossplane.io/maintainer: The provider-tfagents authors
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Manages HCP Terraform agent pools and tokens, and runs their agents in Kubernetes.
    meta.crossplane.io/readme: |
      Serves AgentPool, AgentToken and AgentDeployment, both cluster-scoped and namespaced, for HCP Terraform and
      Terraform Enterprise. It sizes a pool from its queue and spreads the agents over several clusters.
spec:
  crossplane:
    version: '>=v1.20.0-0'
  capabilities:
    - safe-start
