apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functions.kubeless.io
spec:
  group: kubeless.io
  scope: Namespaced
  names: {kind: Function, listKind: FunctionList, plural: functions, singular: function}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Runtime, type: string, jsonPath: .spec.runtime}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Healthy, type: string, jsonPath: '.status.conditions[?(@.type=="Healthy")].status'}
    - {name: Replicas, type: integer, jsonPath: .status.replicas}
    - {name: Available, type: integer, jsonPath: .status.availableReplicas}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason', priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A Kubeless function, which runs from source or from an image.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              runtime: {type: string, description: 'A language and its version, such as python3.8.'}
              handler: {type: string, description: MODULE.FUNCTION.}
              function: {type: string, description: 'The code as text or base64, or its URL.'}
              function-content-type: {type: string, description: 'text, base64 or url, perhaps with +zip, +compressedtar and +deps.'}
              checksum: {type: string, description: 'sha256: and the hash of the decoded or downloaded code.'}
              deps: {type: string, description: The contents of the runtime's dependency file.}
              timeout: {type: string, description: The seconds that one call may take.}
              deployment: {type: object, x-kubernetes-preserve-unknown-fields: true, description: What the Deployment starts from.}
              service: {type: object, x-kubernetes-preserve-unknown-fields: true, description: The Service's spec.}
              horizontalPodAutoscaler: {type: object, x-kubernetes-preserve-unknown-fields: true, description: A whole HPA.}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            # Without it, Helm and Flux take a Function that nobody has reconciled for finished.
            default: {observedGeneration: -1}
            properties:
              observedGeneration: {type: integer, format: int64}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: httptriggers.kubeless.io
spec:
  group: kubeless.io
  scope: Namespaced
  names: {kind: HTTPTrigger, listKind: HTTPTriggerList, plural: httptriggers, singular: httptrigger}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Function, type: string, jsonPath: .spec.function-name}
    - {name: Host, type: string, jsonPath: .spec.host-name}
    - {name: Path, type: string, jsonPath: .spec.path}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason', priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: An Ingress that leads to a Kubeless function.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              function-name: {type: string, description: A Function in the same namespace.}
              host-name: {type: string, description: 'The host to serve. Without one, every host is served.'}
              path: {type: string, description: 'The path to serve, with or without its first slash.'}
              gateway: {type: string, description: 'The ingress controller: nginx, traefik or kong.'}
              tls: {type: boolean, description: Asks for a certificate to be issued by ACME.}
              tls-secret: {type: string, description: A Secret that holds a certificate and its key.}
              basic-auth-secret: {type: string, description: A Secret that holds an htpasswd file under the key auth.}
              cors-enable: {type: boolean, description: Allows requests from other origins.}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            default: {observedGeneration: -1}
            properties:
              observedGeneration: {type: integer, format: int64}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cronjobtriggers.kubeless.io
spec:
  group: kubeless.io
  scope: Namespaced
  names: {kind: CronJobTrigger, listKind: CronJobTriggerList, plural: cronjobtriggers, singular: cronjobtrigger}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Function, type: string, jsonPath: .spec.function-name}
    - {name: Schedule, type: string, jsonPath: .spec.schedule}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason', priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A CronJob that calls a Kubeless function.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              function-name: {type: string, description: A Function in the same namespace.}
              schedule: {type: string, description: 'When to call it, written as for a CronJob.'}
              payload: {x-kubernetes-preserve-unknown-fields: true, nullable: true, description: Any JSON value. It is the body of each call.}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            default: {observedGeneration: -1}
            properties:
              observedGeneration: {type: integer, format: int64}
