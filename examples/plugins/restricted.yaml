# Fits every pod to Pod Security restricted. It runs late, to reach the sidecars that others add.
apiVersion: v1
kind: ConfigMap
metadata: {name: restricted, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:hardening
    order: 900
