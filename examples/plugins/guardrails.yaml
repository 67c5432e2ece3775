# Allows one registry and pinned images only, and asks for memory limits.
apiVersion: v1
kind: ConfigMap
metadata: {name: guardrails, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:policy
    config:
      rules:
      - name: allowed-registries
        expression: containers.all(c, c.image.startsWith("registry.example/"))
        message: use an image from registry.example
      - name: no-latest
        expression: containers.all(c, c.image.matches(":[^/]+$") && !c.image.endsWith(":latest"))
        message: pin the image to a tag other than latest, or to a digest
      - name: required-limits
        expression: containers.all(c, c.?resources.?limits.?memory.hasValue())
        message: set a memory limit
        action: warn
