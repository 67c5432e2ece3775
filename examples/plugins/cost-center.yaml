# Copies the label cost-center from a Function's Namespace to its workload and pods.
apiVersion: v1
kind: ConfigMap
metadata: {name: cost-center, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      variables:
      - {name: center, expression: 'namespaceObject.metadata.labels[?"cost-center"]'}
      patches:
      - merge:
          metadata: {labels: {cost-center: "${variables.center}"}}
          spec: {template: {metadata: {labels: {cost-center: "${variables.center}"}}}}
