# A fresh Pod for every plan and apply: up to 50 at once over two clusters, and none while nothing waits.
apiVersion: fleet.tfagents.crossplane.io/v1alpha1
kind: AgentFleet
metadata:
  name: clean-runs
  namespace: default
spec:
  mode: Job
  autoscaling:
    maxReplicas: 50
    # Drift checks and Stacks appear in no run list. Keep one spare if the pool serves them.
    spareReplicas: 0
  clusters:
    - name: eastus
      weight: 2
    - name: westeurope
