# One pool, sized from its queue and spread over three clusters of the ProviderConfig "default".
apiVersion: fleet.tfagents.crossplane.io/v1alpha1
kind: AgentFleet
metadata:
  name: autoscaled
  namespace: default
spec:
  autoscaling:
    maxReplicas: 200
    spareReplicas: 2
    scaleDownDelay: 5m
    schedules:
      - days: [Mon, Tue, Wed, Thu, Fri]
        start: '08:00'
        end: '18:00'
        timeZone: Europe/Berlin
        minReplicas: 10
  clusters:
    - name: eastus
      weight: 2
    - name: westeurope
      minReplicas: 1
      maxReplicas: 50
    # Gets agents only when the other two cannot take them.
    - name: onprem
      priority: 1
