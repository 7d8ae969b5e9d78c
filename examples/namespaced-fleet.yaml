# Crossplane 2: a namespaced composite in place of a claim. It uses the ClusterProviderConfig named default.
apiVersion: fleet.tfagents.m.crossplane.io/v1alpha1
kind: AgentFleet
metadata:
  name: staging
  namespace: default
spec:
  replicas: 2
  clusters:
    - name: eastus
    - name: westeurope
