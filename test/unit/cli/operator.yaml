# A pool with most of what the operator offers, and tokens for two other pools.
apiVersion: app.terraform.io/v1alpha2
kind: AgentPool
metadata:
  name: prod
  namespace: platform
spec:
  name: Prod_Pool
  organization: acme
  token:
    secretKeyRef:
      name: hcp
      key: token
  deletionPolicy: destroy
  agentTokens:
    - name: kubernetes
    - name: Build VMs
  agentDeployment:
    replicas: 3
    labels:
      team: platform
    annotations:
      reviewed: 2026-01-05
      owner: Zoë
    spec:
      serviceAccountName: terraform
      terminationGracePeriodSeconds: 900
      containers:
        - name: proxy
          image: registry.example.com/proxy:2
        - name: agent
          image: hashicorp/tfc-agent:1.25
          env:
            - name: TFC_AGENT_NAME
              value: fixed
            - name: TELEMETRY
              value: 'off'
            - name: MEMORY
              valueFrom:
                resourceFieldRef:
                  containerName: agent
                  resource: limits.memory
  autoscaling:
    minReplicas: 0
    maxReplicas: 20
    targetWorkspaces:
      - wildcardName: prod-*
    cooldownPeriod:
      scaleUpSeconds: 30
      scaleDownSeconds: 60
status:
  agentPoolID: apool-prod
  agentTokens:
    - name: kubernetes
      id: at-first
    - name: Build VMs
      id: at-second
---
apiVersion: app.terraform.io/v1alpha2
kind: AgentToken
metadata:
  name: edge
  namespace: platform
spec:
  organization: acme
  token:
    secretKeyRef:
      name: hcp
      key: token
  agentPool:
    name: edge
  agentTokens:
    - name: site-a
  secretName: edge-tokens
  managementPolicy: owner
---
apiVersion: app.terraform.io/v1alpha2
kind: AgentToken
metadata:
  name: lab
  namespace: research
spec:
  organization: acme
  token:
    secretKeyRef:
      name: hcp
      key: token
  agentPool:
    id: apool-lab
  agentTokens:
    - name: bench
  secretName: lab-tokens
  deletionPolicy: destroy
