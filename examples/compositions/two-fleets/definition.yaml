# One object, two pools: production's runs never share an agent with staging's. It needs Crossplane 2.
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: projects.platform.example.com
spec:
  group: platform.example.com
  scope: Namespaced
  names: { kind: Project, plural: projects }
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
                staging:
                  type: object
                  nullable: true
                  properties:
                    replicas: { type: integer, minimum: 0 }
                production:
                  type: object
                  nullable: true
                  properties:
                    replicas: { type: integer, minimum: 0 }
            status:
              type: object
              properties:
                staging: { type: object, x-kubernetes-preserve-unknown-fields: true }
                production: { type: object, x-kubernetes-preserve-unknown-fields: true }
