apiVersion: v1
kind: ConfigMap
metadata: {name: rules, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:policy
    config:
      rules:
      - {name: registry, expression: "containers.all(c, c.image.startsWith('registry.example/'))"}
      - {name: no-latest, expression: "!object.spec.image.endsWith(':latest')"}
      - {name: limits, expression: "has(object.spec.limits) && has(object.spec.limits.memory)"}
      - {name: owner, expression: "'team' in object.spec.labels"}
      - {name: replicas, expression: "resources.all(r, r.kind != 'Deployment' || r.spec.replicas <= 10)"}
