# One pool, named after the claim, with agents in three clusters. The demo applies this file.
apiVersion: fleet.tfagents.crossplane.io/v1alpha1
kind: AgentFleet
metadata:
  name: prod
  namespace: default
spec:
  autoscaling:
    maxReplicas: 30
    scaleDownDelay: 10s
  clusters:
    - { name: eastus, weight: 2, minReplicas: 1 }
    - { name: westeurope, minReplicas: 1 }
    - { name: onprem, minReplicas: 1 }
