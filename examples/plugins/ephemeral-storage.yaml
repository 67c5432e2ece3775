# Bounds what a function may write to its node.
apiVersion: v1
kind: ConfigMap
metadata: {name: ephemeral-storage, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - container:
          resources:
            requests: {ephemeral-storage: 100Mi}
            limits: {ephemeral-storage: 1Gi}
