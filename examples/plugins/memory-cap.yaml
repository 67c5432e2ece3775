# Denies a container that has no memory limit, or one above 2Gi.
apiVersion: v1
kind: ConfigMap
metadata: {name: memory-cap, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:policy
    config:
      variables:
      - {name: limits, expression: 'containers.map(c, c.?resources.?limits.?memory)'}
      rules:
      - name: memory-cap
        expression: variables.limits.all(limit, limit.hasValue() && quantity(limit.value()).compareTo(quantity("2Gi")) <= 0)
        message: give every container a memory limit of at most 2Gi
