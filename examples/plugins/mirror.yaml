# Pulls every image through a mirror. Its order is high, so that it sees the sidecars of other plugins.
apiVersion: v1
kind: ConfigMap
metadata: {name: mirror, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    order: 800
    config:
      variables:
      - {name: from, expression: image(container.image)}
      patches:
      - when: '!container.image.startsWith("registry.example/mirror/")'
        containers:
          image: registry.example/mirror/${variables.from.registry().replace(":", "-")}/${variables.from.repository()}${variables.from.suffix()}
