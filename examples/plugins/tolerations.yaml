# Lets every function run on spot nodes.
apiVersion: v1
kind: ConfigMap
metadata: {name: tolerations, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    writes: [spec.template.spec.tolerations]
    module: builtin:patch
    config:
      patches:
      - merge:
          spec:
            template:
              spec:
                tolerations:
                - {key: spot, operator: Exists, effect: NoSchedule}
