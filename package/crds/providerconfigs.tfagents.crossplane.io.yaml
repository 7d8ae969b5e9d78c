# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: providerconfigs.tfagents.crossplane.io
spec:
  group: tfagents.crossplane.io
  names:
    kind: ProviderConfig
    listKind: ProviderConfigList
    plural: providerconfigs
    singular: providerconfig
    categories:
      - crossplane
      - provider
      - tfagents
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: ORGANIZATION
          type: string
          jsonPath: .spec.organization
        - name: USERS
          type: integer
          jsonPath: .status.users
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: The organization, credentials and clusters that an administrator offers to fleets.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - organization
                - credentials
              properties:
                address:
                  default: https://app.terraform.io
                  description: HCP Terraform, or your Terraform Enterprise.
                  type: string
                  maxLength: 2048
                  pattern: ^(https:\/\/[^\s/?#@]+|http:\/\/(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?)(\/[^\s?#]*)?$
                organization:
                  type: string
                  minLength: 1
                  maxLength: 255
                  pattern: ^[A-Za-z0-9_-]+$
                  description: The organization.
                credentials:
                  type: object
                  required:
                    - source
                    - secretRef
                  description: An API token with the permission Manage Agent Pools.
                  properties:
                    source:
                      type: string
                      enum:
                        - Secret
                      description: Where the token is.
                    secretRef:
                      type: object
                      required:
                        - name
                        - key
                      description: The API token.
                      properties:
                        namespace:
                          description: The Secret's namespace. A namespaced config can use only its own; the others must name one.
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          description: The Secret's name.
                        key:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The key within it.
                clusters:
                  description: Where agents may run.
                  maxItems: 100
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: has(self.credentials) || (has(self.peer) && self.peer) || (has(self.lost) && self.lost)
                        message: a cluster needs credentials unless it is a peer or lost
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: The name that claims use.
                      namespace:
                        default: tfc-agents
                        description: The only namespace touched there. It must exist.
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      credentials:
                        description: How to reach it.
                        type: object
                        required:
                          - source
                        x-kubernetes-validations:
                          - rule: (self.source == 'Secret') == has(self.secretRef)
                            message: secretRef goes with source Secret, and only with it
                        nullable: true
                        properties:
                          source:
                            type: string
                            enum:
                              - Secret
                              - InjectedIdentity
                            description: "`InjectedIdentity` is the provider's own cluster and ServiceAccount, and not for namespaced configs."
                          secretRef:
                            description: A kubeconfig with inline credentials.
                            type: object
                            required:
                              - name
                              - key
                            nullable: true
                            properties:
                              namespace:
                                description: The Secret's namespace. A namespaced config can use only its own; the others must name one.
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                description: The Secret's name.
                              key:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: The key within it.
                      podTemplate:
                        description: For this cluster's agents.
                        type: object
                        nullable: true
                        properties:
                          metadata:
                            description: The Pods' metadata.
                            type: object
                            nullable: true
                            properties:
                              labels:
                                description: Labels for the Pods.
                                type: object
                                nullable: true
                                additionalProperties:
                                  type: string
                              annotations:
                                description: Annotations for the Pods.
                                type: object
                                nullable: true
                                additionalProperties:
                                  type: string
                          spec:
                            description: A Pod spec. The agent's container is named `tfc-agent`.
                            type: object
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                      proxy:
                        description: For this cluster's agents.
                        type: object
                        nullable: true
                        properties:
                          httpProxy:
                            description: The proxy for `http://` addresses.
                            type: string
                            maxLength: 2048
                            pattern: ^(https?:\/\/\S+)?$
                          httpsProxy:
                            description: The proxy for `https://` addresses.
                            type: string
                            maxLength: 2048
                            pattern: ^(https?:\/\/\S+)?$
                          noProxy:
                            description: Hosts to call directly, separated by commas.
                            type: string
                            maxLength: 8192
                      peer:
                        description: Another control plane runs its agents.
                        type: boolean
                      lost:
                        description: "It was destroyed: revoke its tokens, skip its clean-up, release finalizers."
                        type: boolean
                caBundleSecretRef:
                  description: PEM certificates that the provider and its agents trust besides the public roots.
                  type: object
                  required:
                    - name
                    - key
                  nullable: true
                  properties:
                    namespace:
                      description: The Secret's namespace. A namespaced config can use only its own; the others must name one.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      description: The Secret's name.
                    key:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: The key within it.
                proxy:
                  description: "For the provider's own calls to `address`. Default: its environment's variables."
                  type: object
                  nullable: true
                  properties:
                    httpProxy:
                      description: The proxy for `http://` addresses.
                      type: string
                      maxLength: 2048
                      pattern: ^(https?:\/\/\S+)?$
                    httpsProxy:
                      description: The proxy for `https://` addresses.
                      type: string
                      maxLength: 2048
                      pattern: ^(https?:\/\/\S+)?$
                    noProxy:
                      description: Hosts to call directly, separated by commas.
                      type: string
                      maxLength: 8192
                podTemplate:
                  description: "For every agent: an image mirror or pull secrets, say."
                  type: object
                  nullable: true
                  properties:
                    metadata:
                      description: The Pods' metadata.
                      type: object
                      nullable: true
                      properties:
                        labels:
                          description: Labels for the Pods.
                          type: object
                          nullable: true
                          additionalProperties:
                            type: string
                        annotations:
                          description: Annotations for the Pods.
                          type: object
                          nullable: true
                          additionalProperties:
                            type: string
                    spec:
                      description: A Pod spec. The agent's container is named `tfc-agent`.
                      type: object
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                allowedNamespaces:
                  description: "Whose claims and resources may use this config. Default: all."
                  maxItems: 1000
                  type: array
                  items:
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                allowedPoolNames:
                  description: "The pools that it may be used on, `*` standing for any text. Default: all."
                  maxItems: 1000
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 255
                maxAgents:
                  description: The organization's licensed agents.
                  type: integer
                  minimum: 1
                  maximum: 1000000
                runListRequestsPerMinute:
                  default: 20
                  description: How often all control planes together may ask for runs. HCP Terraform allows 30.
                  type: integer
                  minimum: 1
                  maximum: 600
                controlPlanes:
                  description: "How many control planes share the request budgets. Default: this one, and one for each `peer`."
                  type: integer
                  minimum: 1
                  maximum: 100
            status:
              type: object
              properties:
                users:
                  description: The managed resources that use it.
                  type: integer
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  description: The object's conditions.
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          type: object
