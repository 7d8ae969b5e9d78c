apiVersion: platform.example.com/v1
kind: Runner
metadata:
  name: payments
  namespace: finance
spec:
  compositionSelector:
    matchLabels: { size: large }
  agents:
    podTemplate:
      metadata:
        labels: { team: payments }
