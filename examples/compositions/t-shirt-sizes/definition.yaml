# A company's own API. Teams choose a size and may add a Pod template; the platform decides the rest.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xrunners.platform.example.com
spec:
  group: platform.example.com
  names: { kind: XRunner, plural: xrunners }
  claimNames: { kind: Runner, plural: runners }
  defaultCompositeDeletePolicy: Foreground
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
              properties:
                agents:
                  type: object
                  nullable: true
                  properties:
                    mode: { type: string, enum: [Deployment, Job] }
                    podTemplate: { type: object, nullable: true, x-kubernetes-preserve-unknown-fields: true }
            status:
              type: object
              properties:
                agents: { type: object, x-kubernetes-preserve-unknown-fields: true }
