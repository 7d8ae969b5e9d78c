apiVersion: platform.example.com/v1
kind: LandingZone
metadata:
  name: analytics
  namespace: data
spec:
  region: westeurope
  costCenter: '4711'
