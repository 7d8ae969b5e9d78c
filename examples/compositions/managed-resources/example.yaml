apiVersion: platform.example.com/v1
kind: AgentGroup
metadata:
  name: network
  namespace: infra
spec:
  cluster: eastus
  replicas: 2
