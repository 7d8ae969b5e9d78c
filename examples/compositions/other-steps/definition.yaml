# An API that looks nothing like a fleet's, so an earlier step translates it. It needs Crossplane 2.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: landingzones.platform.example.com
spec:
  group: platform.example.com
  scope: Namespaced
  names: { kind: LandingZone, plural: landingzones }
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [region, costCenter]
              properties:
                region: { type: string }
                costCenter: { type: string }
                concurrentRuns: { type: integer, minimum: 1, default: 5 }
            status:
              type: object
              properties:
                agents: { type: object, x-kubernetes-preserve-unknown-fields: true }
