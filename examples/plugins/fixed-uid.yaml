# Runs every function as one user.
apiVersion: v1
kind: ConfigMap
metadata: {name: fixed-uid, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - merge:
          spec:
            template:
              spec:
                securityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
