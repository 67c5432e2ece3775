# Gives each function the shared settings, and its own Secret if there is one.
apiVersion: v1
kind: ConfigMap
metadata: {name: env-from, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - container:
          envFrom:
          - configMapRef: {name: shared-settings}
          - secretRef: {name: "${object.metadata.name}-env", optional: true}
