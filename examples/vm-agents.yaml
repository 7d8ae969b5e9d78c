# One pool, served by Pods and by agents on virtual machines.
# Each entry of `tokens` writes a Secret in the fleet's namespace. On a machine, set TFC_AGENT_TOKEN to its key
# `token` and TFC_ADDRESS to its key `address`. The fleet starts Pods for the runs that those agents do not cover.
apiVersion: fleet.tfagents.crossplane.io/v1alpha1
kind: AgentFleet
metadata:
  name: hybrid
  namespace: platform
spec:
  autoscaling:
    maxReplicas: 20
  tokenRotation:
    interval: 720h # for the Pods' tokens only
  tokens:
    - name: datacenter
      writeConnectionSecretToRef:
        name: datacenter-agent-token
      rotation:
        interval: 2160h
        overlap: 168h # the time to update the machines, after which the old token is revoked
    - name: lab # never rotated
      writeConnectionSecretToRef:
        name: lab-agent-token
