# Scales from 0 to 10 on the RabbitMQ queue in the annotation example.com/queue, unless autoscaler.yaml applies.
# The ClusterTriggerAuthentication rabbitmq gives the broker's address. Needs --allow-kind keda.sh/ScaledObject.
apiVersion: v1
kind: ConfigMap
metadata: {name: keda, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    match: {kinds: [openfaas.com/Function]}
    module: builtin:patch
    config:
      patches:
      - when: >-
          "example.com/queue" in object.spec.?annotations.orValue({})
          && !("com.openfaas.scale.max" in object.spec.?labels.orValue({}))
        add:
          apiVersion: keda.sh/v1alpha1
          kind: ScaledObject
          spec:
            scaleTargetRef: {apiVersion: apps/v1, kind: "${resource.kind}", name: "${resource.metadata.name}"}
            minReplicaCount: 0
            maxReplicaCount: 10
            triggers:
            - type: rabbitmq
              metadata:
                queueName: ${object.spec.annotations["example.com/queue"]}
                mode: QueueLength
                value: "20"
              authenticationRef: {kind: ClusterTriggerAuthentication, name: rabbitmq}
