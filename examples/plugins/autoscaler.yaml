# Scales on CPU up to com.openfaas.scale.max, for Functions that have that label.
apiVersion: v1
kind: ConfigMap
metadata: {name: autoscaler, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - when: '"com.openfaas.scale.max" in object.spec.?labels.orValue({})'
        add:
          apiVersion: autoscaling/v2
          kind: HorizontalPodAutoscaler
          spec:
            scaleTargetRef: {apiVersion: apps/v1, kind: "${resource.kind}", name: "${resource.metadata.name}"}
            minReplicas: ${resource.spec.replicas}
            maxReplicas: ${int(object.spec.labels["com.openfaas.scale.max"])}
