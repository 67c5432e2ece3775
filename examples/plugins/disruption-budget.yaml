# Keeps a drain from taking more than one replica of a function at a time.
apiVersion: v1
kind: ConfigMap
metadata: {name: disruption-budget, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - add:
          apiVersion: policy/v1
          kind: PodDisruptionBudget
          spec:
            maxUnavailable: 1
            selector: ${resource.spec.selector}
