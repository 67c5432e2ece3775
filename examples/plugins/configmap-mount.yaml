# Mounts the ConfigMap ca-bundle in every function.
apiVersion: v1
kind: ConfigMap
metadata: {name: configmap-mount, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - merge:
          spec:
            template:
              spec:
                volumes: [{name: ca-bundle, configMap: {name: ca-bundle}}]
        container:
          volumeMounts: [{name: ca-bundle, mountPath: /etc/ca-bundle, readOnly: true}]
