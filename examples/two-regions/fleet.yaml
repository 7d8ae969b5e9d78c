# Apply this claim, unchanged, to both control planes.
apiVersion: fleet.tfagents.crossplane.io/v1alpha1
kind: AgentFleet
metadata:
  name: two-regions
  namespace: default
spec:
  providerConfigRef:
    name: two-regions
  pool:
    # Whichever control plane comes first makes the pool, and neither deletes it.
    management: Adopt
  autoscaling:
    maxReplicas: 100
  clusters:
    - name: eastus
    - name: westeurope
