# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: providerconfigusages.tfagents.m.crossplane.io
spec:
  group: tfagents.m.crossplane.io
  names:
    kind: ProviderConfigUsage
    listKind: ProviderConfigUsageList
    plural: providerconfigusages
    singular: providerconfigusage
    categories:
      - crossplane
      - provider
      - tfagents
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: CONFIG-NAME
          type: string
          jsonPath: .providerConfigRef.name
        - name: RESOURCE-KIND
          type: string
          jsonPath: .resourceRef.kind
        - name: RESOURCE-NAME
          type: string
          jsonPath: .resourceRef.name
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          required:
            - providerConfigRef
            - resourceRef
          properties:
            providerConfigRef:
              type: object
              required:
                - name
              description: The config in use.
              properties:
                kind:
                  type: string
                name:
                  type: string
            resourceRef:
              type: object
              required:
                - apiVersion
                - kind
                - name
              description: Its user.
              properties:
                apiVersion:
                  type: string
                kind:
                  type: string
                name:
                  type: string
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          description: Records that a resource uses a config.
