# Generated from apis/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xagentfleets.fleet.tfagents.crossplane.io
spec:
  group: fleet.tfagents.crossplane.io
  names:
    kind: XAgentFleet
    plural: xagentfleets
  claimNames:
    kind: AgentFleet
    plural: agentfleets
    shortNames:
      - fleetclaim
    categories:
      - tfagents
      - tffleets
  defaultCompositeDeletePolicy: Foreground
  defaultCompositionRef:
    name: xagentfleets.fleet.tfagents.crossplane.io
  versions:
    - name: v1alpha1
      served: true
      referenceable: true
      additionalPrinterColumns:
        - name: POOL
          type: string
          jsonPath: .status.agentPoolId
        - name: WAITING
          type: integer
          jsonPath: .status.demand.waiting
        - name: BUSY
          type: integer
          jsonPath: .status.demand.busy
        - name: DESIRED
          type: integer
          jsonPath: .status.demand.desired
        - name: DEGRADED
          type: string
          jsonPath: .status.conditions[?(@.type=='Degraded')].status
      schema:
        openAPIV3Schema:
          type: object
          description: The agents of one HCP Terraform agent pool, across Kubernetes clusters.
          properties:
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.replicas) || !has(self.autoscaling)"
                  message: set replicas or autoscaling, not both
                - rule: "!has(self.clusters) || self.clusters.map(c, has(c.minReplicas) && !(has(c.drain) && c.drain) ? c.minReplicas :
                    0).sum() <= (has(self.replicas) ? self.replicas : has(self.autoscaling) &&
                    has(self.autoscaling.maxReplicas) ? self.autoscaling.maxReplicas : 10000)"
                  message: the clusters' minReplicas add up to more than replicas or autoscaling.maxReplicas
                - rule: has(self.fleetId) == has(oldSelf.fleetId)
                  message: fleetId cannot be changed
              properties:
                providerConfigRef:
                  description: The config that supplies the organization, credentials and clusters.
                  type: object
                  nullable: true
                  properties:
                    name:
                      description: The config's name. The default is `default`.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                fleetId:
                  description: "The identity that names its workloads, and that peers must share. Default: the claim's namespace and
                    name."
                  type: string
                  minLength: 1
                  maxLength: 512
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                pool:
                  description: The agent pool.
                  type: object
                  x-kubernetes-validations:
                    - rule: "!has(self.name) || !has(self.id)"
                      message: set name or id, not both
                    - rule: "!has(self.id) || !has(self.management) || self.management != 'Create'"
                      message: a pool given by id exists already, so management must be Adopt or Join
                  nullable: true
                  properties:
                    name:
                      description: "The pool's name. Default: the claim's, with dashes for dots."
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: ^[A-Za-z0-9_-]+$
                    id:
                      description: An existing pool, in place of `name`.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: ^apool-[A-Za-z0-9]+$
                      x-kubernetes-validations:
                        - rule: self == oldSelf
                          message: cannot be changed
                    management:
                      description: "`Create` (the default) makes the pool and deletes it with the claim. `Adopt` (the default with `id`) takes
                        it if it exists and makes it otherwise. `Join` needs it to exist and changes nothing. Those two
                        never delete it."
                      type: string
                      enum:
                        - Create
                        - Adopt
                        - Join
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
                mode:
                  type: string
                  enum:
                    - Deployment
                    - Job
                  description: "`Deployment` (the default) keeps agents running. `Job` gives every plan and apply a fresh Pod."
                replicas:
                  description: A fixed total for all clusters. With neither this nor `autoscaling`, each cluster runs one agent.
                  type: integer
                  minimum: 0
                  maximum: 10000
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
                  type: string
                  enum:
                    - Busy
                    - Always
                    - None
                  description: Which Pods node drains and node autoscalers must leave alone. The default is `Busy`.
                tokenRotation:
                  description: Replaces the clusters' tokens on a schedule.
                  type: object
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
                tokens:
                  description: Tokens for agents outside Kubernetes.
                  maxItems: 50
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - writeConnectionSecretToRef
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: A name for the token.
                      writeConnectionSecretToRef:
                        type: object
                        required:
                          - name
                        description: The Secret that gets `token`, `address` and `agentPoolId`.
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            description: The Secret's name.
                          namespace:
                            description: Only for a cluster-scoped composite with no claim. All others write to the fleet's own namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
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
                              busy. Without it, the token stays valid for 24h while such agents exist, and then until
                              none is busy.
                            type: string
                            maxLength: 32
                            pattern: ^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$
                deletionPolicy:
                  description: "`Delete` (the default) drains and removes the agents with the claim. `Orphan` leaves everything running."
                  type: string
                  enum:
                    - Delete
                    - Orphan
                clusters:
                  description: "Where the agents run. Default: the config's first cluster."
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
                      - rule: "!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas"
                        message: minReplicas cannot exceed maxReplicas
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: A cluster of the config.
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
                      podTemplate:
                        description: Merged over the fleet's template.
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
                      drain:
                        type: boolean
                        description: Moves all agents to the other clusters. Each retires once its replacement has registered.
            status:
              type: object
              properties:
                agentPoolId:
                  description: The pool's ID, for workspaces to name.
                  type: string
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
                  description: Each cluster, also one that is still being emptied.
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
                deletionPolicy:
                  description: The deletion policy that has reached every resource. Wait for it before deleting the claim.
                  type: string
