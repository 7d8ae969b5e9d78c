# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inputs.fn.tfagents.crossplane.io
spec:
  group: fn.tfagents.crossplane.io
  names:
    kind: Input
    listKind: InputList
    plural: inputs
    singular: input
    categories:
      - crossplane
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - rule: "!has(self.specPath) || !has(self.contextKey)"
              message: set specPath or contextKey, not both
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            defaults:
              description: Part of a fleet spec, which the fleet's own fields overrule.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            overrides:
              description: Part of a fleet spec, which overrules the fleet's own fields.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            specPath:
              description: Where the composite holds the fleet spec. The default is `spec`.
              type: string
              maxLength: 255
              pattern: ^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$
            contextKey:
              description: Reads the fleet spec from the pipeline's context.
              type: string
              minLength: 1
              maxLength: 255
            resourcePrefix:
              description: "Sets one of a pipeline's fleets apart: it goes into resource keys, the default pool name and `fleetId`."
              type: string
              maxLength: 63
              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
            statusPath:
              description: Where the composite gets the fleet's status. The default is `status`.
              type: string
              maxLength: 255
              pattern: ^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$
          description: The composition function's settings, as a pipeline step's `input`.
