# Gives a GPU to the Functions labelled gpu: "true".
apiVersion: v1
kind: ConfigMap
metadata: {name: gpu, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    match:
      selector: {matchLabels: {gpu: "true"}}
    module: builtin:patch
    config:
      patches:
      - merge:
          spec:
            template:
              spec:
                runtimeClassName: nvidia
        container:
          resources: {limits: {nvidia.com/gpu: 1}}
