# Lets the provider run agents in its own cluster, for `credentials: {source: InjectedIdentity}`.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-tfagents
spec:
  # Otherwise the name changes with every upgrade, and no RoleBinding could follow it.
  serviceAccountTemplate:
    metadata:
      name: provider-tfagents
---
# A Configuration would install the provider under this name, so it makes no second one.
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: crossplane-contrib-provider-tfagents
spec:
  package: registry.example.com/crossplane-contrib/provider-tfagents:v0.1.0
  runtimeConfigRef:
    name: provider-tfagents
---
apiVersion: v1
kind: Namespace
metadata:
  name: tfc-agents
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: provider-tfagents
  namespace: tfc-agents
rules:
  - apiGroups: ['']
    resources: [pods]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: provider-tfagents-injected-identity
  namespace: tfc-agents
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: provider-tfagents
subjects:
  - kind: ServiceAccount
    name: provider-tfagents
    namespace: crossplane-system
