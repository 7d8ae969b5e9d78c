# The three managed resources by themselves, with no claim and no function.
apiVersion: tfagents.crossplane.io/v1alpha1
kind: AgentPool
metadata:
  name: builds
spec:
  forProvider:
    name: builds
---
apiVersion: tfagents.crossplane.io/v1alpha1
kind: AgentToken
metadata:
  name: builds-eastus
spec:
  forProvider:
    agentPoolIdRef: { name: builds }
    cluster: eastus
    rotation: { interval: 720h }
---
apiVersion: tfagents.crossplane.io/v1alpha1
kind: AgentDeployment
metadata:
  name: builds-eastus
spec:
  forProvider:
    cluster: eastus
    agentPoolIdRef: { name: builds }
    agentTokenRef: { name: builds-eastus }
    replicas: 2
