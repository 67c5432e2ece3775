# Lets every function run on spot nodes.
apiVersion: v1
kind: ConfigMap
metadata: {name: spot, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    writes: [spec.template.spec.tolerations]
    config:
      patches:
      - merge:
          spec:
            template:
              spec:
                tolerations:
                - {key: spot, operator: Exists, effect: NoSchedule}
