# Merge this key into Argo CD's argocd-cm. Its pattern covers fleets, managed resources and configs, in both scopes.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations: |
    "*tfagents*.crossplane.io/*":
      health.lua: |
        if obj.kind == "ProviderConfig" or obj.kind == "ClusterProviderConfig" or obj.kind == "ProviderConfigUsage" then
          return { status = "Healthy" }
        end
        local conditions = {}
        for _, condition in ipairs((obj.status or {}).conditions or {}) do
          conditions[condition.type] = condition
        end
        local ready, synced, degraded = conditions.Ready or {}, conditions.Synced or {}, conditions.Degraded or {}
        if synced.reason == "ReconcilePaused" then
          return { status = "Suspended", message = synced.message }
        elseif synced.status == "False" then
          return { status = "Degraded", message = synced.message }
        elseif degraded.status == "True" then
          return { status = "Degraded", message = degraded.message }
        elseif ready.status == "True" then
          return { status = "Healthy" }
        end
        return { status = "Progressing", message = ready.message }
