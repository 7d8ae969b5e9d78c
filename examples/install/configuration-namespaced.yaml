# Installs the namespaced AgentFleet, and with it the provider and the function. It needs Crossplane 2.
apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-tfagents-namespaced
spec:
  package: registry.example.com/crossplane-contrib/configuration-tfagents-namespaced:v0.1.0
