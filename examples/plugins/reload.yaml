# Restarts a Function's pods when a Secret or ConfigMap that they use changes.
apiVersion: v1
kind: ConfigMap
metadata: {name: reload, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:reload
    order: 900
