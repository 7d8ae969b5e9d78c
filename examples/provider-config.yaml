# What an administrator writes once. `tfagents cluster-access` makes each cluster's Secret and prints its entry.
apiVersion: tfagents.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: default
spec:
  address: https://app.terraform.io
  organization: acme
  credentials:
    source: Secret
    secretRef: { namespace: crossplane-system, name: hcp, key: token }
  clusters:
    - name: eastus
      credentials:
        source: Secret
        secretRef: { namespace: crossplane-system, name: eastus, key: kubeconfig }
    - name: westeurope
      credentials:
        source: Secret
        secretRef: { namespace: crossplane-system, name: westeurope, key: kubeconfig }
    - name: onprem
      credentials:
        source: Secret
        secretRef: { namespace: crossplane-system, name: onprem, key: kubeconfig }
