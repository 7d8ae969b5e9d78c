# Installs the AgentFleet claim, and with it the provider and the function.
apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-tfagents
spec:
  package: registry.example.com/crossplane-contrib/configuration-tfagents:v0.1.0
