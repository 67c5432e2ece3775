apiVersion: v1
kind: ConfigMap
metadata: {name: placement, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - when: object.spec.labels.team != 'platform'
        merge: {spec: {template: {spec: {tolerations: [{key: spot, operator: Exists}]}}}}
        container: {env: [{name: FUNCTION, value: "${object.metadata.name}"}]}
