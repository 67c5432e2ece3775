# Pulls images from registry.example with the Secret regcred.
apiVersion: v1
kind: ConfigMap
metadata: {name: registry-credentials, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    replaces: pull-secrets
    config:
      registries: {registry.example: [regcred]}
