# For `crossplane render`, which then calls a function that you run yourself:
#   tfagents function --insecure --address=127.0.0.1:9443 --metrics-address=
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: crossplane-contrib-function-tfagents
  annotations:
    render.crossplane.io/runtime: Development
    render.crossplane.io/runtime-development-target: 127.0.0.1:9443
spec:
  package: registry.example.com/crossplane-contrib/function-tfagents:v0.1.0
