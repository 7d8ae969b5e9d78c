apiVersion: platform.example.com/v1
kind: Project
metadata:
  name: shop
  namespace: retail
spec:
  # A fixed total takes the place of the Composition's autoscaling. Staging keeps its defaults.
  production: { replicas: 4 }
