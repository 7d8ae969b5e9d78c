# KEDA sizes a bare AgentDeployment from the pool's count. The pool has autoscaling, and the deployment must not.
apiVersion: tfagents.m.crossplane.io/v1alpha1
kind: AgentPool
metadata: { name: builds, namespace: default }
spec:
  forProvider:
    autoscaling: { maxReplicas: 50 }
---
apiVersion: tfagents.m.crossplane.io/v1alpha1
kind: AgentToken
metadata: { name: builds, namespace: default }
spec:
  forProvider:
    agentPoolIdRef: { name: builds }
---
apiVersion: tfagents.m.crossplane.io/v1alpha1
kind: AgentDeployment
metadata: { name: builds, namespace: default }
spec:
  forProvider:
    agentPoolIdRef: { name: builds }
    agentTokenRef: { name: builds }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: { name: builds, namespace: default }
spec:
  scaleTargetRef: { apiVersion: tfagents.m.crossplane.io/v1alpha1, kind: AgentDeployment, name: builds }
  maxReplicaCount: 50
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        query: max(tfagents_pool_desired_agents{pool="builds"})
        threshold: '1'
        # While the provider is down there is no count, which is not a count of zero.
        ignoreNullValues: 'false'
