# Saves lookups of outside names their detour through the search domains.
apiVersion: v1
kind: ConfigMap
metadata: {name: pod-dns, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - merge:
          spec:
            template:
              spec:
                dnsConfig:
                  options: [{name: ndots, value: "2"}]
