# Runs the provider as a leader and a standby, with probes and a read-only root.
# With injected-identity.yaml, apply this second: it replaces that file's DeploymentRuntimeConfig.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-tfagents
spec:
  serviceAccountTemplate:
    metadata:
      name: provider-tfagents
  deploymentTemplate:
    spec:
      replicas: 2
      # The schema requires it, and Crossplane fills it in.
      selector: {}
      template:
        metadata:
          labels:
            app.kubernetes.io/name: provider-tfagents
        spec:
          # A security context replaces Crossplane's default whole, so this repeats the user.
          securityContext:
            runAsNonRoot: true
            runAsUser: 2000
            runAsGroup: 2000
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: package-runtime
              args: [--leader-election]
              securityContext:
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
              livenessProbe:
                httpGet: { path: /healthz, port: metrics }
              readinessProbe:
                httpGet: { path: /readyz, port: metrics }
          topologySpreadConstraints:
            - topologyKey: kubernetes.io/hostname
              maxSkew: 1
              whenUnsatisfiable: ScheduleAnyway
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: provider-tfagents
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
