# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentdeployments.tfagents.m.crossplane.io
spec:
  group: tfagents.m.crossplane.io
  names:
    kind: AgentDeployment
    listKind: AgentDeploymentList
    plural: agentdeployments
    singular: agentdeployment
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
          jsonPath: .status.atProvider.cluster
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.forProvider.replicas
          statusReplicasPath: .status.atProvider.replicas
          labelSelectorPath: .status.atProvider.selector
      schema:
        openAPIV3Schema:
          description: A pool's agents in one cluster. Its external name is the prefix of its workloads' names.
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
                  required:
                    - agentTokenRef
                  x-kubernetes-validations:
                    - rule: has(self.agentPoolId) || has(self.agentPoolIdRef) || has(self.agentPoolIdSelector)
                      message: set agentPoolId, agentPoolIdRef or agentPoolIdSelector
                    - rule: has(self.fleetId) == has(oldSelf.fleetId)
                      message: fleetId cannot be changed
                  description: What should exist.
                  properties:
                    cluster:
                      description: "A cluster of the config. Default: the config's first, pinned once agents run there."
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: cannot be changed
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
                    agentTokenRef:
                      type: object
                      required:
                        - name
                      description: The AgentToken, of the same scope, namespace, config and pool.
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          description: The AgentToken's name.
                    mode:
                      default: Deployment
                      type: string
                      enum:
                        - Deployment
                        - Job
                      description: "`Deployment` (the default) keeps agents running. `Job` gives every plan and apply a fresh Pod."
                    podTemplate:
                      description: Merged over our defaults and the config's templates.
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
                    evictionProtection:
                      default: Busy
                      type: string
                      enum:
                        - Busy
                        - Always
                        - None
                      description: Which Pods node drains and node autoscalers must leave alone. The default is `Busy`.
                    drain:
                      type: boolean
                      description: Moves all agents to the other clusters. Each retires once its replacement has registered.
                    replicas:
                      default: 1
                      description: A fixed number of agents, also set through the `scale` subresource.
                      type: integer
                      minimum: 0
                      maximum: 10000
                    autoscaling:
                      description: Takes a share of the AgentPool's total, and overrules `replicas`.
                      type: object
                      x-kubernetes-validations:
                        - rule: "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas"
                          message: minReplicas cannot exceed maxReplicas
                      nullable: true
                      properties:
                        weight:
                          description: Its part among clusters of one priority. The default is 1.
                          type: integer
                          minimum: 1
                          maximum: 1000
                        priority:
                          description: A higher number gets only what lower ones cannot take. The default is 0.
                          type: integer
                          minimum: 0
                          maximum: 1000
                        minReplicas:
                          description: The fewest agents in this cluster.
                          type: integer
                          minimum: 0
                          maximum: 10000
                        maxReplicas:
                          description: The most agents in this cluster.
                          type: integer
                          minimum: 0
                          maximum: 10000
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
                    cluster:
                      description: The cluster in which it runs.
                      type: string
                    namespace:
                      description: The namespace there.
                      type: string
                    selector:
                      description: Selects its Pods there.
                      type: string
                    replicas:
                      description: Its Pods. With `autoscaling`, the counts are in the AgentPool's status instead.
                      type: integer
                    registered:
                      description: Its agents that HCP Terraform hears from.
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
