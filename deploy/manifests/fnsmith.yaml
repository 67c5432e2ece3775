# Made from deploy/chart by `make manifests`.
apiVersion: v1
kind: Namespace
metadata:
  name: fnsmith
---
apiVersion: v1
kind: Namespace
metadata:
  name: "openfaas-fn"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
---
apiVersion: v1
kind: Namespace
metadata:
  name: "openfaas"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "fnsmith"
  namespace: "fnsmith"
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: functions.openfaas.com
spec:
  group: openfaas.com
  names:
    kind: Function
    listKind: FunctionList
    plural: functions
    singular: function
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.image
      name: Image
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Healthy")].status
      name: Healthy
      type: string
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.availableReplicas
      name: Available
      type: integer
    - jsonPath: .status.unavailableReplicas
      name: Unavailable
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: An OpenFaaS function, which runs as a Deployment behind a Service.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: Annotations of the same, which also choose probes, Profiles
                  and the service account.
                type: object
              constraints:
                description: Node labels to require (key=value) or to avoid (key!=value).
                items:
                  type: string
                type: array
              environment:
                additionalProperties:
                  type: string
                description: Environment variables.
                type: object
              handler:
                description: The command that the watchdog runs; becomes the variable
                  fprocess.
                type: string
              image:
                description: The function's container image.
                type: string
              labels:
                additionalProperties:
                  type: string
                description: Labels of the pods, Deployment and Service, com.openfaas.scale.min
                  among them.
                type: object
              limits:
                description: The most that one replica may use.
                properties:
                  cpu:
                    type: string
                  memory:
                    type: string
                type: object
              name:
                description: Names the Deployment and the Service.
                type: string
              readOnlyRootFilesystem:
                description: Leaves only /tmp writable.
                type: boolean
              requests:
                description: What is set aside for one replica.
                properties:
                  cpu:
                    type: string
                  memory:
                    type: string
                type: object
              secrets:
                description: Secrets to mount in /var/openfaas/secrets, or to pull
                  the image with.
                items:
                  type: string
                type: array
            required:
            - name
            - image
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              availableReplicas:
                format: int32
                type: integer
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                format: int64
                type: integer
              profiles:
                items:
                  properties:
                    observedGeneration:
                      format: int64
                      type: integer
                    profileRef:
                      properties:
                        name:
                          type: string
                        namespace:
                          type: string
                      type: object
                  type: object
                type: array
              replicas:
                format: int32
                type: integer
              unavailableReplicas:
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: profiles.openfaas.com
spec:
  group: openfaas.com
  names:
    kind: Profile
    listKind: ProfileList
    plural: profiles
    singular: profile
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Pod settings that Functions share through the annotation com.openfaas.profile.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The nested fields are Kubernetes's own, and are checked when
              a Function uses them.
            properties:
              affinity:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              dnsConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              dnsPolicy:
                type: string
              podSecurityContext:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              priorityClassName:
                type: string
              resources:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              runtimeClassName:
                type: string
              strategy:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              tolerations:
                items:
                  properties:
                    effect:
                      type: string
                    key:
                      type: string
                    operator:
                      type: string
                    tolerationSeconds:
                      format: int64
                      type: integer
                    value:
                      type: string
                  type: object
                type: array
              topologySpreadConstraints:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
        type: object
    served: true
    storage: true
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fnsmith-cluster
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
rules:
- {apiGroups: [""], resources: [namespaces], resourceNames: ["openfaas-fn"], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fnsmith-cluster
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fnsmith-cluster}
subjects:
- {kind: ServiceAccount, name: "fnsmith", namespace: "fnsmith"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fnsmith-operator
  namespace: "fnsmith"
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
rules:
# Plugins are read here, and the rollout's state, saved revisions and what was last accepted kept.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
# The key that Secrets' revisions are made with. The operator makes it by an apply, which names it.
- {apiGroups: [""], resources: [secrets], resourceNames: [fnsmith-revision-key], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fnsmith-functions
  namespace: "openfaas-fn"
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
rules:
- apiGroups: ["openfaas.com"]
  resources: ["functions"]
  verbs: [get, list, watch]
- apiGroups: ["openfaas.com"]
  resources: ["functions/status"]
  verbs: [patch]
- apiGroups: [""]
  resources: ["services","configmaps"]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ["apps"]
  resources: ["deployments","statefulsets"]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ["autoscaling"]
  resources: ["horizontalpodautoscalers"]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ["policy"]
  resources: ["poddisruptionbudgets"]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: ["route.openshift.io"]
  resources: ["routes"]
  verbs: [get, list, watch, create, patch, delete]
- {apiGroups: [""], resources: [events], verbs: [list, create, patch]}
- {apiGroups: [""], resources: [pods], verbs: [list, delete]}
- {apiGroups: [apps], resources: [replicasets], verbs: [list]}
- {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fnsmith-profiles
  namespace: "openfaas"
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
rules:
- {apiGroups: [openfaas.com], resources: [profiles], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fnsmith-operator
  namespace: "fnsmith"
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fnsmith-operator}
subjects:
- {kind: ServiceAccount, name: "fnsmith", namespace: "fnsmith"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fnsmith-functions
  namespace: "openfaas-fn"
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fnsmith-functions}
subjects:
- {kind: ServiceAccount, name: "fnsmith", namespace: "fnsmith"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fnsmith-profiles
  namespace: "openfaas"
  labels:
    app.kubernetes.io/name: fnsmith
    app.kubernetes.io/instance: "fnsmith"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fnsmith-profiles}
subjects:
- {kind: ServiceAccount, name: "fnsmith", namespace: "fnsmith"}
---
apiVersion: v1
kind: Service
metadata:
  name: fnsmith
  namespace: "fnsmith"
  labels:
    app.kubernetes.io/instance: fnsmith
    app.kubernetes.io/name: fnsmith
    fnsmith.dev/shard: default
spec:
  selector:
    app.kubernetes.io/instance: fnsmith
    app.kubernetes.io/name: fnsmith
    fnsmith.dev/shard: default
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fnsmith
  namespace: "fnsmith"
  labels:
    app.kubernetes.io/instance: fnsmith
    app.kubernetes.io/name: fnsmith
    fnsmith.dev/shard: default
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: fnsmith
      app.kubernetes.io/name: fnsmith
      fnsmith.dev/shard: default
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: fnsmith
        app.kubernetes.io/name: fnsmith
        fnsmith.dev/shard: default
    spec:
      serviceAccountName: "fnsmith"
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: "fnsmith:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - operator
        - --namespace=fnsmith
        - --shard=default
        - --watch-namespace=openfaas-fn
        - "--kind=openfaas.com/Function"
        - --rollout-budget=10%
        - --rollout-deadline=5m
        - --rollout-soak=30s
        - --drift=repair
        - --log-format=json
        - --listen=:8080
        env:
        - {name: FNSMITH_CACHE_DIR, value: /cache}
        ports:
        - {name: metrics, containerPort: 8080}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          timeoutSeconds: 5
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: cache, mountPath: /cache}
      volumes:
      - {name: cache, emptyDir: {}}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/instance: fnsmith
            app.kubernetes.io/name: fnsmith
            fnsmith.dev/shard: default
