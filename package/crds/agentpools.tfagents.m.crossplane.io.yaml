# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agentpools.tfagents.m.crossplane.io
spec:
  group: tfagents.m.crossplane.io
  names:
    kind: AgentPool
    listKind: AgentPoolList
    plural: agentpools
    singular: agentpool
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
        - name: DESIRED
          type: string
          jsonPath: .status.atProvider.demand.desired
        - name: AGE
          type: date
          jsonPath: .metadata.creationTimestamp
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          description: An agent pool in HCP Terraform. Its external name is the pool's ID.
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
                    - rule: has(self.fleetId) == has(oldSelf.fleetId)
                      message: fleetId cannot be changed
                  description: What should exist.
                  properties:
                    name:
                      description: "The pool's name. Changing it renames the pool. Default: this object's name, or an imported pool's own."
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: ^[A-Za-z0-9_-]+$
                    adoptExisting:
                      description: Takes a pool that already has this name. A pool taken that way is never deleted.
                      type: boolean
                    organizationScoped:
                      description: Whether every workspace may use the pool. Unset leaves the server's value alone, as for the lists.
                      type: boolean
                    allowedWorkspaces:
                      description: Workspaces that may use the pool.
                      maxItems: 10000
                      type: array
                      items:
                        type: object
                        x-kubernetes-validations:
                          - rule: "(has(self.name) ? 1 : 0) + (has(self.id) ? 1 : 0) == 1"
                            message: set exactly one of name, id
                        properties:
                          name:
                            description: Its name.
                            type: string
                            minLength: 1
                            maxLength: 255
                          id:
                            description: Its ID.
                            type: string
                            minLength: 1
                            maxLength: 255
                    allowedProjects:
                      description: Projects whose workspaces may use the pool.
                      maxItems: 10000
                      type: array
                      items:
                        type: object
                        x-kubernetes-validations:
                          - rule: "(has(self.name) ? 1 : 0) + (has(self.id) ? 1 : 0) == 1"
                            message: set exactly one of name, id
                        properties:
                          name:
                            description: Its name.
                            type: string
                            minLength: 1
                            maxLength: 255
                          id:
                            description: Its ID.
                            type: string
                            minLength: 1
                            maxLength: 255
                    excludedWorkspaces:
                      description: Workspaces that may not use the pool, although their project may.
                      maxItems: 10000
                      type: array
                      items:
                        type: object
                        x-kubernetes-validations:
                          - rule: "(has(self.name) ? 1 : 0) + (has(self.id) ? 1 : 0) == 1"
                            message: set exactly one of name, id
                        properties:
                          name:
                            description: Its name.
                            type: string
                            minLength: 1
                            maxLength: 255
                          id:
                            description: Its ID.
                            type: string
                            minLength: 1
                            maxLength: 255
                    autoscaling:
                      type: object
                      x-kubernetes-validations:
                        - rule: "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas"
                          message: minReplicas cannot exceed maxReplicas
                        - rule: "!has(self.schedules) || !has(self.maxReplicas) || self.schedules.all(s, s.minReplicas <= self.maxReplicas)"
                          message: a schedule's minReplicas cannot exceed maxReplicas
                      description: Sizes the whole pool from its queue.
                      nullable: true
                      properties:
                        minReplicas:
                          description: The fewest agents in all clusters together. The default is 0.
                          type: integer
                          minimum: 0
                          maximum: 10000
                        maxReplicas:
                          description: "The most agents in all clusters together. Default: 10, or the largest minimum."
                          type: integer
                          minimum: 0
                          maximum: 10000
                        spareReplicas:
                          description: Idle agents to keep beyond known demand. The default is 1. Set 0 to reach zero agents.
                          type: integer
                          minimum: 0
                          maximum: 10000
                        scaleDownDelay:
                          description: How long demand stays lower before agents go. The default is 15s.
                          type: string
                          maxLength: 32
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                        schedules:
                          description: Higher minimums for certain hours.
                          maxItems: 50
                          type: array
                          items:
                            type: object
                            required:
                              - start
                              - end
                              - minReplicas
                            properties:
                              days:
                                description: "The days on which the window opens. Default: all."
                                minItems: 1
                                maxItems: 7
                                type: array
                                items:
                                  type: string
                                  enum:
                                    - Mon
                                    - Tue
                                    - Wed
                                    - Thu
                                    - Fri
                                    - Sat
                                    - Sun
                              start:
                                type: string
                                maxLength: 5
                                pattern: ^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$
                                description: When the window opens.
                              end:
                                type: string
                                maxLength: 5
                                pattern: ^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$
                                description: When it closes. A time no later than `start` is on the next day.
                              timeZone:
                                description: An IANA time zone. The default is UTC.
                                type: string
                                minLength: 1
                                maxLength: 255
                              minReplicas:
                                type: integer
                                minimum: 0
                                maximum: 10000
                                description: The fewest agents while the window is open.
                        targetWorkspaces:
                          description: "Counts only these workspaces' waiting runs. It cannot reserve agents: any agent of the pool takes any of
                            its runs."
                          maxItems: 1000
                          type: array
                          items:
                            type: object
                            x-kubernetes-validations:
                              - rule: "(has(self.name) ? 1 : 0) + (has(self.id) ? 1 : 0) + (has(self.wildcardName) ? 1 : 0) == 1"
                                message: set exactly one of name, id, wildcardName
                            properties:
                              name:
                                description: A workspace's name.
                                type: string
                                minLength: 1
                                maxLength: 255
                              id:
                                description: A workspace's ID.
                                type: string
                                minLength: 1
                                maxLength: 255
                              wildcardName:
                                description: A name in which `*` stands for any text.
                                type: string
                                minLength: 1
                                maxLength: 255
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
                      description: The pool's ID.
                      type: string
                    name:
                      description: The pool's name.
                      type: string
                    location:
                      description: The address of its organization.
                      type: string
                    organizationScoped:
                      description: Whether every workspace may use it.
                      type: boolean
                    demand:
                      type: object
                      required:
                        - waiting
                        - busy
                        - external
                        - desired
                        - limitedBy
                      description: What the pool needs.
                      properties:
                        waiting:
                          type: integer
                          description: Runs that wait for an agent, or are about to.
                        busy:
                          type: integer
                          description: The pool's agents that are running a job.
                        external:
                          type: integer
                          description: The pool's agents outside this fleet.
                        desired:
                          type: integer
                          description: Agents that all clusters together should run.
                        limitedBy:
                          type: string
                          description: The field that keeps `desired` below the need, or empty.
                    clusters:
                      description: The AgentDeployments that share its total.
                      type: array
                      items:
                        type: object
                        required:
                          - name
                          - state
                          - desired
                          - registered
                          - outdated
                          - draining
                          - tokenId
                          - reason
                          - message
                        properties:
                          name:
                            type: string
                            description: The cluster's name in the ProviderConfig.
                          state:
                            type: string
                            description: One of Healthy, Failing, Recovering, Draining, Paused, Lost.
                          desired:
                            type: integer
                            description: Agents asked of it.
                          registered:
                            type: integer
                            description: Its agents that HCP Terraform hears from, draining ones aside.
                          outdated:
                            type: integer
                            description: Registered agents that still run an earlier template or token.
                          draining:
                            type: integer
                            description: Agents that are finishing their last job.
                          tokenId:
                            type: string
                            description: The token that its new agents get.
                          reason:
                            type: string
                            description: Why it is not delivering as asked, or empty.
                          message:
                            type: string
                            description: The same in words.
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
