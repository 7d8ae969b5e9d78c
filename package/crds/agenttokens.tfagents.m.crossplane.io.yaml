# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agenttokens.tfagents.m.crossplane.io
spec:
  group: tfagents.m.crossplane.io
  names:
    kind: AgentToken
    listKind: AgentTokenList
    plural: agenttokens
    singular: agenttoken
    categories:
      - crossplane
      - managed
      - tfagents
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: SYNCED
          type: string
          jsonPath: .status.conditions[?(@.type=='Synced')].status
        - name: READY
          type: string
          jsonPath: .status.conditions[?(@.type=='Ready')].status
        - name: EXTERNAL-NAME
          type: string
          jsonPath: .metadata.annotations.crossplane\.io/external-name
        - name: CLUSTER
          type: string
          jsonPath: .spec.forProvider.cluster
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: A token with which agents join a pool. Its external name is the current token's ID. Its connection Secret
            has the keys `token`, `address` and `agentPoolId`.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - forProvider
              properties:
                forProvider:
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.agentPoolId) || has(self.agentPoolIdRef) || has(self.agentPoolIdSelector)
                      message: set agentPoolId, agentPoolIdRef or agentPoolIdSelector
                    - rule: has(self.fleetId) == has(oldSelf.fleetId)
                      message: fleetId cannot be changed
                  description: What should exist.
                  properties:
                    agentPoolId:
                      description: The agent pool's ID.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: ^apool-[A-Za-z0-9]+$
                    agentPoolIdRef:
                      description: Takes `agentPoolId` from an AgentPool of the same scope and namespace.
                      type: object
                      required:
                        - name
                      nullable: true
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          description: The AgentPool's name.
                        policy:
                          description: When and how strictly to resolve it.
                          type: object
                          nullable: true
                          properties:
                            resolve:
                              description: "`Always` follows the target when it changes."
                              type: string
                              enum:
                                - Always
                                - IfNotPresent
                            resolution:
                              description: "`Optional` tolerates a missing target."
                              type: string
                              enum:
                                - Required
                                - Optional
                    agentPoolIdSelector:
                      description: Chooses `agentPoolIdRef` by label.
                      type: object
                      nullable: true
                      properties:
                        matchLabels:
                          description: Labels that the AgentPool must have.
                          type: object
                          nullable: true
                          additionalProperties:
                            type: string
                        matchControllerRef:
                          description: Whether it must belong to the same composite.
                          type: boolean
                        policy:
                          description: When and how strictly to resolve it.
                          type: object
                          nullable: true
                          properties:
                            resolve:
                              description: "`Always` follows the target when it changes."
                              type: string
                              enum:
                                - Always
                                - IfNotPresent
                            resolution:
                              description: "`Optional` tolerates a missing target."
                              type: string
                              enum:
                                - Required
                                - Optional
                    description:
                      description: "Shown in HCP Terraform, followed by a mark that tells our tokens apart. Default: the `fleetId`."
                      type: string
                      minLength: 1
                      maxLength: 180
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: cannot be changed
                    cluster:
                      description: The cluster that it is for. None is made for a `peer`, and a `lost` one has its tokens revoked.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: cannot be changed
                    rotation:
                      type: object
                      description: Replaces the token on a schedule.
                      nullable: true
                      properties:
                        interval:
                          type: string
                          maxLength: 32
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                          x-kubernetes-validations:
                            - rule: duration(self) >= duration('10s')
                              message: must be at least 10s
                          description: How old a token gets before it is replaced.
                        overlap:
                          description: How long a replaced token stays valid for agents outside Kubernetes. It is then revoked even if they are
                            busy. Without it, the token stays valid for 24h while such agents exist, and then until none
                            is busy.
                          type: string
                          maxLength: 32
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                    fleetId:
                      description: "The identity that outlives this object and names its workloads. Default: the object's namespace and name."
                      type: string
                      minLength: 1
                      maxLength: 512
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: cannot be changed
                managementPolicies:
                  default:
                    - "*"
                  description: What the provider may do. An empty list pauses the resource.
                  maxItems: 6
                  type: array
                  items:
                    type: string
                    enum:
                      - Observe
                      - Create
                      - Update
                      - Delete
                      - LateInitialize
                      - "*"
                providerConfigRef:
                  default:
                    kind: ClusterProviderConfig
                    name: default
                  description: The config that supplies the organization, credentials and clusters.
                  type: object
                  required:
                    - kind
                    - name
                  nullable: true
                  properties:
                    kind:
                      type: string
                      enum:
                        - ClusterProviderConfig
                        - ProviderConfig
                      description: The config's kind.
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      description: The config's name.
                writeConnectionSecretToRef:
                  description: Where to write `address` and `agentPoolId`, and for an AgentToken also `token`.
                  type: object
                  required:
                    - name
                  nullable: true
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      description: The Secret's name.
            status:
              type: object
              properties:
                atProvider:
                  description: What exists.
                  type: object
                  properties:
                    id:
                      description: The current token's ID.
                      type: string
                    createdAt:
                      description: When it was made.
                      type: string
                    retiring:
                      description: Replaced tokens that stay valid until nothing needs them.
                      type: array
                      items:
                        type: string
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
                deletionPolicy:
                  description: "What deleting this object would do now: `Delete` or `Orphan`."
                  type: string
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                lastHandledReconcileAt:
                  description: The last `crossplane.io/reconcile-requested-at` handled.
                  type: string
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
          type: object
