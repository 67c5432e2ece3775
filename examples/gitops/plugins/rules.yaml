# Denies an image that is not pinned.
apiVersion: v1
kind: ConfigMap
metadata: {name: rules, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:policy
    config:
      rules:
      - name: no-latest
        expression: containers.all(c, c.image.matches(":[^/]+$") && !c.image.endsWith(":latest"))
        message: pin the image to a tag other than latest, or to a digest
