apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-tfagents-namespaced
  annotations:
    meta.crossplane.io/maintainer: The provider-tfagents authors
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Runs one HCP Terraform agent pool across Kubernetes clusters, from one composite.
    meta.crossplane.io/readme: |
      Offers the namespaced composite AgentFleet, on Crossplane 2.x.
      It brings provider-tfagents and function-tfagents with it.
spec:
  crossplane:
    version: '>=v2.0.0-0'
  # `npm run package` fills in the registry and the version.
  dependsOn:
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: registry.example.com/crossplane-contrib/provider-tfagents
      version: '>=v0.0.0'
    - apiVersion: pkg.crossplane.io/v1
      kind: Function
      package: registry.example.com/crossplane-contrib/function-tfagents
      version: '>=v0.0.0'
