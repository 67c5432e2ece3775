apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functions.openfaas.com
spec:
  group: openfaas.com
  scope: Namespaced
  names: {kind: Function, listKind: FunctionList, plural: functions, singular: function}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Image, type: string, jsonPath: .spec.image}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Healthy, type: string, jsonPath: '.status.conditions[?(@.type=="Healthy")].status'}
    - {name: Replicas, type: integer, jsonPath: .status.replicas}
    - {name: Available, type: integer, jsonPath: .status.availableReplicas}
    - {name: Unavailable, type: integer, jsonPath: .status.unavailableReplicas, priority: 1}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason', priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: An OpenFaaS function, which runs as a Deployment behind a Service.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [name, image]
            properties:
              name: {type: string, description: Names the Deployment and the Service.}
              image: {type: string, description: The function's container image.}
              handler: {type: string, description: The command that the watchdog runs; becomes the variable fprocess.}
              environment:
                description: Environment variables.
                type: object
                additionalProperties: {type: string}
              labels:
                description: Labels of the pods, Deployment and Service, com.openfaas.scale.min among them.
                type: object
                additionalProperties: {type: string}
              annotations:
                description: Annotations of the same, which also choose probes, Profiles and the service account.
                type: object
                additionalProperties: {type: string}
              constraints:
                description: Node labels to require (key=value) or to avoid (key!=value).
                type: array
                items: {type: string}
              secrets:
                description: Secrets to mount in /var/openfaas/secrets, or to pull the image with.
                type: array
                items: {type: string}
              limits:
                description: The most that one replica may use.
                type: object
                properties: {cpu: {type: string}, memory: {type: string}}
              requests:
                description: What is set aside for one replica.
                type: object
                properties: {cpu: {type: string}, memory: {type: string}}
              readOnlyRootFilesystem: {type: boolean, description: Leaves only /tmp writable.}
          status:
            type: object
            # Without it, Helm and Flux take a Function that nobody has reconciled for finished.
            default: {observedGeneration: -1}
            properties:
              observedGeneration: {type: integer, format: int64}
              replicas: {type: integer, format: int32}
              availableReplicas: {type: integer, format: int32}
              unavailableReplicas: {type: integer, format: int32}
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status]
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    observedGeneration: {type: integer, format: int64}
                    lastTransitionTime: {type: string, format: date-time}
              profiles:
                type: array
                items:
                  type: object
                  properties:
                    observedGeneration: {type: integer, format: int64}
                    profileRef:
                      type: object
                      properties: {name: {type: string}, namespace: {type: string}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: profiles.openfaas.com
spec:
  group: openfaas.com
  scope: Namespaced
  names: {kind: Profile, listKind: ProfileList, plural: profiles, singular: profile}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Pod settings that Functions share through the annotation com.openfaas.profile.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The nested fields are Kubernetes's own, and are checked when a Function uses them.
            type: object
            properties:
              runtimeClassName: {type: string}
              priorityClassName: {type: string}
              dnsPolicy: {type: string}
              tolerations:
                type: array
                items:
                  type: object
                  properties:
                    key: {type: string}
                    operator: {type: string}
                    value: {type: string}
                    effect: {type: string}
                    tolerationSeconds: {type: integer, format: int64}
              topologySpreadConstraints:
                type: array
                items: {type: object, x-kubernetes-preserve-unknown-fields: true}
              affinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
              podSecurityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
              dnsConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
              strategy: {type: object, x-kubernetes-preserve-unknown-fields: true}
