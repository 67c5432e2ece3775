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
