# Mounts the claim that a Function names in the annotation example.com/claim.
apiVersion: v1
kind: ConfigMap
metadata: {name: pvc-mount, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    config:
      patches:
      - when: '"example.com/claim" in object.spec.?annotations.orValue({})'
        merge:
          spec:
            template:
              spec:
                volumes:
                - name: data
                  persistentVolumeClaim:
                    claimName: ${object.spec.annotations["example.com/claim"]}
        container:
          volumeMounts: [{name: data, mountPath: /data}]
