# Apply this to the control plane in westeurope only. It runs the agents of its own cluster, with the rights that
# ../install/injected-identity.yaml grants.
apiVersion: tfagents.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: two-regions
spec:
  organization: acme
  credentials:
    source: Secret
    secretRef:
      namespace: crossplane-system
      name: hcp
      key: token
  clusters:
    - name: westeurope
      credentials:
        source: InjectedIdentity
    - name: eastus
      peer: true
