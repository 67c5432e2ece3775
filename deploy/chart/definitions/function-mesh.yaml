apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functions.compute.functionmesh.io
spec:
  group: compute.functionmesh.io
  scope: Namespaced
  names: {kind: Function, listKind: FunctionList, plural: functions, singular: function}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: .status.conditions.Ready.status}
    - {name: Replicas, type: integer, jsonPath: .status.replicas}
    - {name: Reason, type: string, jsonPath: .status.conditions.Ready.condition, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A Pulsar function, which runs as a StatefulSet.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              name: {type: string}
              tenant: {type: string}
              namespace: {type: string}
              clusterName: {type: string}
              className: {type: string}
              image: {type: string}
              imagePullPolicy: {type: string}
              downloaderImage: {type: string}
              logTopic: {type: string}
              deadLetterTopic: {type: string}
              subscriptionName: {type: string}
              runtimeFlags: {type: string}
              imageHasPulsarctl: {type: boolean}
              imageHasGet: {type: boolean}
              showPreciseParallelism: {type: boolean}
              autoAck: {type: boolean}
              retainOrdering: {type: boolean}
              retainKeyOrdering: {type: boolean}
              skipToLatest: {type: boolean}
              cleanupSubscription: {type: boolean}
              forwardSourceMessageProperty: {type: boolean}
              replicas: {type: integer}
              maxReplicas: {type: integer}
              timeout: {type: integer}
              maxMessageRetry: {type: integer}
              maxPendingAsyncRequests: {type: integer}
              minReplicas: {type: integer, default: 1}
              logTopicAgent: {type: string, enum: [runtime, sidecar]}
              processingGuarantee: {type: string, enum: [atleast_once, atmost_once, effectively_once, manual]}
              subscriptionPosition: {type: string, enum: [latest, earliest]}
              java:
                type: object
                properties:
                  jar: {type: string}
                  jarLocation: {type: string}
                  extraDependenciesDir: {type: string}
                  instancePath: {type: string}
                  entryClass: {type: string}
                  javaOpts: {type: array, items: {type: string}}
                  log:
                    type: object
                    properties:
                      level: {type: string, enum: ["off", trace, debug, info, warn, error, fatal, all, panic]}
                      format: {type: string, enum: [text, json]}
                      javaLog4JConfigFileType: {type: string, enum: [xml, yaml, ini]}
                      logConfig:
                        type: object
                        properties:
                          name: {type: string}
                          key: {type: string}
                      rotatePolicy: {type: string}
              python:
                type: object
                properties:
                  py: {type: string}
                  pyLocation: {type: string}
                  log:
                    type: object
                    properties:
                      level: {type: string, enum: ["off", trace, debug, info, warn, error, fatal, all, panic]}
                      format: {type: string, enum: [text, json]}
                      javaLog4JConfigFileType: {type: string, enum: [xml, yaml, ini]}
                      logConfig:
                        type: object
                        properties:
                          name: {type: string}
                          key: {type: string}
                      rotatePolicy: {type: string}
              golang:
                type: object
                properties:
                  go: {type: string}
                  goLocation: {type: string}
                  log:
                    type: object
                    properties:
                      level: {type: string, enum: ["off", trace, debug, info, warn, error, fatal, all, panic]}
                      format: {type: string, enum: [text, json]}
                      javaLog4JConfigFileType: {type: string, enum: [xml, yaml, ini]}
                      logConfig:
                        type: object
                        properties:
                          name: {type: string}
                          key: {type: string}
                      rotatePolicy: {type: string}
              resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
              input:
                type: object
                properties:
                  topics: {type: array, items: {type: string}}
                  topicPattern: {type: string}
                  typeClassName: {type: string}
                  customSerdeSources: {type: object, additionalProperties: {type: string}}
                  customSchemaSources: {type: object, additionalProperties: {type: string}}
                  sourceSpecs:
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        schemaType: {type: string}
                        serdeClassname: {type: string}
                        isRegexPattern: {type: boolean}
                        receiverQueueSize: {type: integer}
                        schemaProperties: {type: object, additionalProperties: {type: string}}
                        consumerProperties: {type: object, additionalProperties: {type: string}}
                        cryptoConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              output:
                type: object
                properties:
                  topic: {type: string}
                  typeClassName: {type: string}
                  sinkSerdeClassName: {type: string}
                  sinkSchemaType: {type: string}
                  customSchemaSinks: {type: object, additionalProperties: {type: string}}
                  producerConf:
                    type: object
                    properties:
                      maxPendingMessages: {type: integer}
                      maxPendingMessagesAcrossPartitions: {type: integer}
                      useThreadLocalProducers: {type: boolean}
                      batchBuilder: {type: string}
                      compressionType: {type: string, enum: [NONE, LZ4, ZLIB, ZSTD, SNAPPY]}
                      cryptoConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              funcConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              secretsMap:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    path: {type: string}
                    key: {type: string}
              statefulConfig:
                type: object
                properties:
                  pulsar:
                    type: object
                    properties:
                      serviceUrl: {type: string}
                      javaProvider:
                        type: object
                        properties:
                          className: {type: string}
                          config: {type: object, x-kubernetes-preserve-unknown-fields: true}
              volumeMounts: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              pod:
                type: object
                properties:
                  labels: {type: object, additionalProperties: {type: string}}
                  annotations: {type: object, additionalProperties: {type: string}}
                  nodeSelector: {type: object, additionalProperties: {type: string}}
                  affinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  securityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  startupProbe: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  autoScalingBehavior: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  vpa: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  imagePullSecrets: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  volumes: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  env: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  sidecars: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  initContainers: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  autoScalingMetrics: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  builtinAutoscaler: {type: array, items: {type: string}}
                  disableDefaultAffinity: {type: boolean}
                  serviceAccountName: {type: string}
                  terminationGracePeriodSeconds: {type: integer}
                  liveness:
                    type: object
                    properties:
                      periodSeconds: {type: integer}
                      initialDelaySeconds: {type: integer}
                      successThreshold: {type: integer}
                      failureThreshold: {type: integer}
              pulsar:
                type: object
                properties:
                  pulsarConfig: {type: string}
                  authSecret: {type: string}
                  tlsSecret: {type: string}
                  tlsConfig:
                    type: object
                    properties:
                      enabled: {type: boolean}
                      allowInsecure: {type: boolean}
                      hostnameVerification: {type: boolean}
                      certSecretName: {type: string}
                      certSecretKey: {type: string}
                  authConfig:
                    type: object
                    properties:
                      oauth2Config:
                        type: object
                        properties:
                          issuerUrl: {type: string}
                          audience: {type: string}
                          scope: {type: string}
                          keySecretName: {type: string}
                          keySecretKey: {type: string}
                      genericAuth:
                        type: object
                        properties:
                          clientAuthenticationPlugin: {type: string}
                          clientAuthenticationParameters: {type: string}
                  cleanupAuthConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              genericRuntime: {type: object, x-kubernetes-preserve-unknown-fields: true}
              windowConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              sourceConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              sinkConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              pulsarPackageService: {type: object, x-kubernetes-preserve-unknown-fields: true}
              persistentVolumeClaimRetentionPolicy: {type: object, x-kubernetes-preserve-unknown-fields: true}
              filebeatImage: {type: string}
              cleanupImage: {type: string}
              volumeClaimTemplates: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
          status:
            type: object
            properties:
              conditions:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    condition: {type: string}
                    status: {type: string}
                    action: {type: string}
              replicas: {type: integer}
              selector: {type: string}
              observedGeneration: {type: integer}
              pendingChange: {type: string}
              globalBackendConfigRevision: {type: string}
              namespacedBackendConfigRevision: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sources.compute.functionmesh.io
spec:
  group: compute.functionmesh.io
  scope: Namespaced
  names: {kind: Source, listKind: SourceList, plural: sources, singular: source}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: .status.conditions.Ready.status}
    - {name: Replicas, type: integer, jsonPath: .status.replicas}
    - {name: Reason, type: string, jsonPath: .status.conditions.Ready.condition, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A Pulsar connector that writes to a topic, and runs as a StatefulSet.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              name: {type: string}
              tenant: {type: string}
              namespace: {type: string}
              clusterName: {type: string}
              className: {type: string}
              image: {type: string}
              imagePullPolicy: {type: string}
              downloaderImage: {type: string}
              logTopic: {type: string}
              runtimeFlags: {type: string}
              imageHasPulsarctl: {type: boolean}
              imageHasGet: {type: boolean}
              showPreciseParallelism: {type: boolean}
              forwardSourceMessageProperty: {type: boolean}
              replicas: {type: integer}
              maxReplicas: {type: integer}
              minReplicas: {type: integer, default: 1}
              logTopicAgent: {type: string, enum: [runtime, sidecar]}
              processingGuarantee: {type: string, enum: [atleast_once, atmost_once, effectively_once, manual]}
              java:
                type: object
                properties:
                  jar: {type: string}
                  jarLocation: {type: string}
                  extraDependenciesDir: {type: string}
                  instancePath: {type: string}
                  entryClass: {type: string}
                  javaOpts: {type: array, items: {type: string}}
                  log: &log
                    type: object
                    properties:
                      level: {type: string, enum: ["off", trace, debug, info, warn, error, fatal, all, panic]}
                      format: {type: string, enum: [text, json]}
                      javaLog4JConfigFileType: {type: string, enum: [xml, yaml, ini]}
                      logConfig:
                        type: object
                        properties:
                          name: {type: string}
                          key: {type: string}
                      rotatePolicy: {type: string}
              python:
                type: object
                properties:
                  py: {type: string}
                  pyLocation: {type: string}
                  log: *log
              golang:
                type: object
                properties:
                  go: {type: string}
                  goLocation: {type: string}
                  log: *log
              resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
              output:
                type: object
                properties:
                  topic: {type: string}
                  typeClassName: {type: string}
                  sinkSerdeClassName: {type: string}
                  sinkSchemaType: {type: string}
                  customSchemaSinks: {type: object, additionalProperties: {type: string}}
                  producerConf:
                    type: object
                    properties:
                      maxPendingMessages: {type: integer}
                      maxPendingMessagesAcrossPartitions: {type: integer}
                      useThreadLocalProducers: {type: boolean}
                      batchBuilder: {type: string}
                      compressionType: {type: string, enum: [NONE, LZ4, ZLIB, ZSTD, SNAPPY]}
                      cryptoConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              secretsMap:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    path: {type: string}
                    key: {type: string}
              statefulConfig:
                type: object
                properties:
                  pulsar:
                    type: object
                    properties:
                      serviceUrl: {type: string}
                      javaProvider:
                        type: object
                        properties:
                          className: {type: string}
                          config: {type: object, x-kubernetes-preserve-unknown-fields: true}
              volumeMounts: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              pod:
                type: object
                properties:
                  labels: {type: object, additionalProperties: {type: string}}
                  annotations: {type: object, additionalProperties: {type: string}}
                  nodeSelector: {type: object, additionalProperties: {type: string}}
                  affinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  securityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  startupProbe: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  autoScalingBehavior: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  vpa: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  imagePullSecrets: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  volumes: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  env: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  sidecars: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  initContainers: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  autoScalingMetrics: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  builtinAutoscaler: {type: array, items: {type: string}}
                  disableDefaultAffinity: {type: boolean}
                  serviceAccountName: {type: string}
                  terminationGracePeriodSeconds: {type: integer}
                  liveness:
                    type: object
                    properties:
                      periodSeconds: {type: integer}
                      initialDelaySeconds: {type: integer}
                      successThreshold: {type: integer}
                      failureThreshold: {type: integer}
              pulsar:
                type: object
                properties:
                  pulsarConfig: {type: string}
                  authSecret: {type: string}
                  tlsSecret: {type: string}
                  tlsConfig:
                    type: object
                    properties:
                      enabled: {type: boolean}
                      allowInsecure: {type: boolean}
                      hostnameVerification: {type: boolean}
                      certSecretName: {type: string}
                      certSecretKey: {type: string}
                  authConfig:
                    type: object
                    properties:
                      oauth2Config:
                        type: object
                        properties:
                          issuerUrl: {type: string}
                          audience: {type: string}
                          scope: {type: string}
                          keySecretName: {type: string}
                          keySecretKey: {type: string}
                      genericAuth:
                        type: object
                        properties:
                          clientAuthenticationPlugin: {type: string}
                          clientAuthenticationParameters: {type: string}
                  cleanupAuthConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              genericRuntime: {type: object, x-kubernetes-preserve-unknown-fields: true}
              sourceConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              pulsarPackageService: {type: object, x-kubernetes-preserve-unknown-fields: true}
              filebeatImage: {type: string}
              cleanupImage: {type: string}
              sourceType: {type: string}
              batchSourceConfig:
                type: object
                properties:
                  discoveryTriggererClassName: {type: string}
                  discoveryTriggererConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              conditions:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    condition: {type: string}
                    status: {type: string}
                    action: {type: string}
              replicas: {type: integer}
              selector: {type: string}
              observedGeneration: {type: integer}
              pendingChange: {type: string}
              globalBackendConfigRevision: {type: string}
              namespacedBackendConfigRevision: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sinks.compute.functionmesh.io
spec:
  group: compute.functionmesh.io
  scope: Namespaced
  names: {kind: Sink, listKind: SinkList, plural: sinks, singular: sink}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: .status.conditions.Ready.status}
    - {name: Replicas, type: integer, jsonPath: .status.replicas}
    - {name: Reason, type: string, jsonPath: .status.conditions.Ready.condition, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A Pulsar connector that reads from topics, and runs as a StatefulSet.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              name: {type: string}
              tenant: {type: string}
              namespace: {type: string}
              clusterName: {type: string}
              className: {type: string}
              image: {type: string}
              imagePullPolicy: {type: string}
              downloaderImage: {type: string}
              logTopic: {type: string}
              deadLetterTopic: {type: string}
              subscriptionName: {type: string}
              runtimeFlags: {type: string}
              imageHasPulsarctl: {type: boolean}
              imageHasGet: {type: boolean}
              showPreciseParallelism: {type: boolean}
              autoAck: {type: boolean}
              retainOrdering: {type: boolean}
              retainKeyOrdering: {type: boolean}
              cleanupSubscription: {type: boolean}
              replicas: {type: integer}
              maxReplicas: {type: integer}
              timeout: {type: integer}
              maxMessageRetry: {type: integer}
              minReplicas: {type: integer, default: 1}
              logTopicAgent: {type: string, enum: [runtime, sidecar]}
              processingGuarantee: {type: string, enum: [atleast_once, atmost_once, effectively_once, manual]}
              subscriptionPosition: {type: string, enum: [latest, earliest]}
              java:
                type: object
                properties:
                  jar: {type: string}
                  jarLocation: {type: string}
                  extraDependenciesDir: {type: string}
                  instancePath: {type: string}
                  entryClass: {type: string}
                  javaOpts: {type: array, items: {type: string}}
                  log: &log
                    type: object
                    properties:
                      level: {type: string, enum: ["off", trace, debug, info, warn, error, fatal, all, panic]}
                      format: {type: string, enum: [text, json]}
                      javaLog4JConfigFileType: {type: string, enum: [xml, yaml, ini]}
                      logConfig:
                        type: object
                        properties:
                          name: {type: string}
                          key: {type: string}
                      rotatePolicy: {type: string}
              python:
                type: object
                properties:
                  py: {type: string}
                  pyLocation: {type: string}
                  log: *log
              golang:
                type: object
                properties:
                  go: {type: string}
                  goLocation: {type: string}
                  log: *log
              resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
              input:
                type: object
                properties:
                  topics: {type: array, items: {type: string}}
                  topicPattern: {type: string}
                  typeClassName: {type: string}
                  customSerdeSources: {type: object, additionalProperties: {type: string}}
                  customSchemaSources: {type: object, additionalProperties: {type: string}}
                  sourceSpecs:
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        schemaType: {type: string}
                        serdeClassname: {type: string}
                        isRegexPattern: {type: boolean}
                        receiverQueueSize: {type: integer}
                        schemaProperties: {type: object, additionalProperties: {type: string}}
                        consumerProperties: {type: object, additionalProperties: {type: string}}
                        cryptoConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              secretsMap:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    path: {type: string}
                    key: {type: string}
              statefulConfig:
                type: object
                properties:
                  pulsar:
                    type: object
                    properties:
                      serviceUrl: {type: string}
                      javaProvider:
                        type: object
                        properties:
                          className: {type: string}
                          config: {type: object, x-kubernetes-preserve-unknown-fields: true}
              volumeMounts: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              pod:
                type: object
                properties:
                  labels: {type: object, additionalProperties: {type: string}}
                  annotations: {type: object, additionalProperties: {type: string}}
                  nodeSelector: {type: object, additionalProperties: {type: string}}
                  affinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  securityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  startupProbe: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  autoScalingBehavior: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  vpa: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  imagePullSecrets: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  volumes: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  env: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  sidecars: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  initContainers: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  autoScalingMetrics: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  builtinAutoscaler: {type: array, items: {type: string}}
                  disableDefaultAffinity: {type: boolean}
                  serviceAccountName: {type: string}
                  terminationGracePeriodSeconds: {type: integer}
                  liveness:
                    type: object
                    properties:
                      periodSeconds: {type: integer}
                      initialDelaySeconds: {type: integer}
                      successThreshold: {type: integer}
                      failureThreshold: {type: integer}
              pulsar:
                type: object
                properties:
                  pulsarConfig: {type: string}
                  authSecret: {type: string}
                  tlsSecret: {type: string}
                  tlsConfig:
                    type: object
                    properties:
                      enabled: {type: boolean}
                      allowInsecure: {type: boolean}
                      hostnameVerification: {type: boolean}
                      certSecretName: {type: string}
                      certSecretKey: {type: string}
                  authConfig:
                    type: object
                    properties:
                      oauth2Config:
                        type: object
                        properties:
                          issuerUrl: {type: string}
                          audience: {type: string}
                          scope: {type: string}
                          keySecretName: {type: string}
                          keySecretKey: {type: string}
                      genericAuth:
                        type: object
                        properties:
                          clientAuthenticationPlugin: {type: string}
                          clientAuthenticationParameters: {type: string}
                  cleanupAuthConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              genericRuntime: {type: object, x-kubernetes-preserve-unknown-fields: true}
              sinkConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              pulsarPackageService: {type: object, x-kubernetes-preserve-unknown-fields: true}
              filebeatImage: {type: string}
              cleanupImage: {type: string}
              sinkType: {type: string}
              negativeAckRedeliveryDelayMs: {type: integer}
          status:
            type: object
            properties:
              conditions:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    condition: {type: string}
                    status: {type: string}
                    action: {type: string}
              replicas: {type: integer}
              selector: {type: string}
              observedGeneration: {type: integer}
              pendingChange: {type: string}
              globalBackendConfigRevision: {type: string}
              namespacedBackendConfigRevision: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functionmeshes.compute.functionmesh.io
spec:
  group: compute.functionmesh.io
  scope: Namespaced
  names: {kind: FunctionMesh, listKind: FunctionMeshList, plural: functionmeshes, singular: functionmesh}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: .status.conditions.Ready.status}
    - {name: Reason, type: string, jsonPath: .status.conditions.Ready.condition, priority: 1}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: A pipeline of Sources, Functions and Sinks.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              functions:
                type: array
                items:
                  type: object
                  properties:
                    name: {type: string}
                    tenant: {type: string}
                    namespace: {type: string}
                    clusterName: {type: string}
                    className: {type: string}
                    image: {type: string}
                    imagePullPolicy: {type: string}
                    downloaderImage: {type: string}
                    logTopic: {type: string}
                    deadLetterTopic: {type: string}
                    subscriptionName: {type: string}
                    runtimeFlags: {type: string}
                    imageHasPulsarctl: {type: boolean}
                    imageHasGet: {type: boolean}
                    showPreciseParallelism: {type: boolean}
                    autoAck: {type: boolean}
                    retainOrdering: {type: boolean}
                    retainKeyOrdering: {type: boolean}
                    skipToLatest: {type: boolean}
                    cleanupSubscription: {type: boolean}
                    forwardSourceMessageProperty: {type: boolean}
                    replicas: {type: integer}
                    maxReplicas: {type: integer}
                    timeout: {type: integer}
                    maxMessageRetry: {type: integer}
                    maxPendingAsyncRequests: {type: integer}
                    minReplicas: {type: integer, default: 1}
                    logTopicAgent: {type: string, enum: [runtime, sidecar]}
                    processingGuarantee: {type: string, enum: [atleast_once, atmost_once, effectively_once, manual]}
                    subscriptionPosition: {type: string, enum: [latest, earliest]}
                    java: &java
                      type: object
                      properties:
                        jar: {type: string}
                        jarLocation: {type: string}
                        extraDependenciesDir: {type: string}
                        instancePath: {type: string}
                        entryClass: {type: string}
                        javaOpts: {type: array, items: {type: string}}
                        log: &log
                          type: object
                          properties:
                            level: {type: string, enum: ["off", trace, debug, info, warn, error, fatal, all, panic]}
                            format: {type: string, enum: [text, json]}
                            javaLog4JConfigFileType: {type: string, enum: [xml, yaml, ini]}
                            logConfig:
                              type: object
                              properties:
                                name: {type: string}
                                key: {type: string}
                            rotatePolicy: {type: string}
                    python: &python
                      type: object
                      properties:
                        py: {type: string}
                        pyLocation: {type: string}
                        log: *log
                    golang: &golang
                      type: object
                      properties:
                        go: {type: string}
                        goLocation: {type: string}
                        log: *log
                    resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    input: &input
                      type: object
                      properties:
                        topics: {type: array, items: {type: string}}
                        topicPattern: {type: string}
                        typeClassName: {type: string}
                        customSerdeSources: {type: object, additionalProperties: {type: string}}
                        customSchemaSources: {type: object, additionalProperties: {type: string}}
                        sourceSpecs:
                          type: object
                          additionalProperties:
                            type: object
                            properties:
                              schemaType: {type: string}
                              serdeClassname: {type: string}
                              isRegexPattern: {type: boolean}
                              receiverQueueSize: {type: integer}
                              schemaProperties: {type: object, additionalProperties: {type: string}}
                              consumerProperties: {type: object, additionalProperties: {type: string}}
                              cryptoConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    output: &output
                      type: object
                      properties:
                        topic: {type: string}
                        typeClassName: {type: string}
                        sinkSerdeClassName: {type: string}
                        sinkSchemaType: {type: string}
                        customSchemaSinks: {type: object, additionalProperties: {type: string}}
                        producerConf:
                          type: object
                          properties:
                            maxPendingMessages: {type: integer}
                            maxPendingMessagesAcrossPartitions: {type: integer}
                            useThreadLocalProducers: {type: boolean}
                            batchBuilder: {type: string}
                            compressionType: {type: string, enum: [NONE, LZ4, ZLIB, ZSTD, SNAPPY]}
                            cryptoConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    funcConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    secretsMap: &secretsMap
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          path: {type: string}
                          key: {type: string}
                    statefulConfig: &statefulConfig
                      type: object
                      properties:
                        pulsar:
                          type: object
                          properties:
                            serviceUrl: {type: string}
                            javaProvider:
                              type: object
                              properties:
                                className: {type: string}
                                config: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    volumeMounts: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                    pod: &pod
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string}}
                        annotations: {type: object, additionalProperties: {type: string}}
                        nodeSelector: {type: object, additionalProperties: {type: string}}
                        affinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        securityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        startupProbe: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        autoScalingBehavior: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        vpa: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                        imagePullSecrets: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                        volumes: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                        env: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                        sidecars: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                        initContainers: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                        autoScalingMetrics: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                        builtinAutoscaler: {type: array, items: {type: string}}
                        disableDefaultAffinity: {type: boolean}
                        serviceAccountName: {type: string}
                        terminationGracePeriodSeconds: {type: integer}
                        liveness:
                          type: object
                          properties:
                            periodSeconds: {type: integer}
                            initialDelaySeconds: {type: integer}
                            successThreshold: {type: integer}
                            failureThreshold: {type: integer}
                    pulsar: &pulsar
                      type: object
                      properties:
                        pulsarConfig: {type: string}
                        authSecret: {type: string}
                        tlsSecret: {type: string}
                        tlsConfig:
                          type: object
                          properties:
                            enabled: {type: boolean}
                            allowInsecure: {type: boolean}
                            hostnameVerification: {type: boolean}
                            certSecretName: {type: string}
                            certSecretKey: {type: string}
                        authConfig:
                          type: object
                          properties:
                            oauth2Config:
                              type: object
                              properties:
                                issuerUrl: {type: string}
                                audience: {type: string}
                                scope: {type: string}
                                keySecretName: {type: string}
                                keySecretKey: {type: string}
                            genericAuth:
                              type: object
                              properties:
                                clientAuthenticationPlugin: {type: string}
                                clientAuthenticationParameters: {type: string}
                        cleanupAuthConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    genericRuntime: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    windowConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    sourceConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    sinkConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    pulsarPackageService: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    persistentVolumeClaimRetentionPolicy: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    filebeatImage: {type: string}
                    cleanupImage: {type: string}
                    volumeClaimTemplates: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
              sources:
                type: array
                items:
                  type: object
                  properties:
                    name: {type: string}
                    tenant: {type: string}
                    namespace: {type: string}
                    clusterName: {type: string}
                    className: {type: string}
                    image: {type: string}
                    imagePullPolicy: {type: string}
                    downloaderImage: {type: string}
                    logTopic: {type: string}
                    runtimeFlags: {type: string}
                    imageHasPulsarctl: {type: boolean}
                    imageHasGet: {type: boolean}
                    showPreciseParallelism: {type: boolean}
                    forwardSourceMessageProperty: {type: boolean}
                    replicas: {type: integer}
                    maxReplicas: {type: integer}
                    minReplicas: {type: integer, default: 1}
                    logTopicAgent: {type: string, enum: [runtime, sidecar]}
                    processingGuarantee: {type: string, enum: [atleast_once, atmost_once, effectively_once, manual]}
                    java: *java
                    python: *python
                    golang: *golang
                    resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    output: *output
                    secretsMap: *secretsMap
                    statefulConfig: *statefulConfig
                    volumeMounts: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                    pod: *pod
                    pulsar: *pulsar
                    genericRuntime: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    sourceConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    pulsarPackageService: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    filebeatImage: {type: string}
                    cleanupImage: {type: string}
                    sourceType: {type: string}
                    batchSourceConfig:
                      type: object
                      properties:
                        discoveryTriggererClassName: {type: string}
                        discoveryTriggererConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
              sinks:
                type: array
                items:
                  type: object
                  properties:
                    name: {type: string}
                    tenant: {type: string}
                    namespace: {type: string}
                    clusterName: {type: string}
                    className: {type: string}
                    image: {type: string}
                    imagePullPolicy: {type: string}
                    downloaderImage: {type: string}
                    logTopic: {type: string}
                    deadLetterTopic: {type: string}
                    subscriptionName: {type: string}
                    runtimeFlags: {type: string}
                    imageHasPulsarctl: {type: boolean}
                    imageHasGet: {type: boolean}
                    showPreciseParallelism: {type: boolean}
                    autoAck: {type: boolean}
                    retainOrdering: {type: boolean}
                    retainKeyOrdering: {type: boolean}
                    cleanupSubscription: {type: boolean}
                    replicas: {type: integer}
                    maxReplicas: {type: integer}
                    timeout: {type: integer}
                    maxMessageRetry: {type: integer}
                    minReplicas: {type: integer, default: 1}
                    logTopicAgent: {type: string, enum: [runtime, sidecar]}
                    processingGuarantee: {type: string, enum: [atleast_once, atmost_once, effectively_once, manual]}
                    subscriptionPosition: {type: string, enum: [latest, earliest]}
                    java: *java
                    python: *python
                    golang: *golang
                    resources: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    input: *input
                    secretsMap: *secretsMap
                    statefulConfig: *statefulConfig
                    volumeMounts: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                    pod: *pod
                    pulsar: *pulsar
                    genericRuntime: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    sinkConfig: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    pulsarPackageService: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    filebeatImage: {type: string}
                    cleanupImage: {type: string}
                    sinkType: {type: string}
                    negativeAckRedeliveryDelayMs: {type: integer}
          status:
            type: object
            properties:
              conditions: &conditions
                type: object
                additionalProperties:
                  type: object
                  properties:
                    condition: {type: string}
                    status: {type: string}
                    action: {type: string}
              functionConditions: *conditions
              sourceConditions: *conditions
              sinkConditions: *conditions
              condition:
                type: object
                properties:
                  condition: {type: string}
                  status: {type: string}
                  action: {type: string}
              observedGeneration: {type: integer}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backendconfigs.compute.functionmesh.io
spec:
  group: compute.functionmesh.io
  scope: Namespaced
  names: {kind: BackendConfig, listKind: BackendConfigList, plural: backendconfigs, singular: backendconfig}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Defaults for the pods of one namespace, or of all.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              name: {type: string}
              autoUpdate: {type: boolean}
              env: {type: object, additionalProperties: {type: string}}
              pod:
                type: object
                properties:
                  labels: {type: object, additionalProperties: {type: string}}
                  annotations: {type: object, additionalProperties: {type: string}}
                  nodeSelector: {type: object, additionalProperties: {type: string}}
                  affinity: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  securityContext: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  startupProbe: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  autoScalingBehavior: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  vpa: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  tolerations: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  imagePullSecrets: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  volumes: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  env: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  sidecars: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  initContainers: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  autoScalingMetrics: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                  builtinAutoscaler: {type: array, items: {type: string}}
                  disableDefaultAffinity: {type: boolean}
                  serviceAccountName: {type: string}
                  terminationGracePeriodSeconds: {type: integer}
                  liveness:
                    type: object
                    properties:
                      periodSeconds: {type: integer}
                      initialDelaySeconds: {type: integer}
                      successThreshold: {type: integer}
                      failureThreshold: {type: integer}
          status: {type: object}
