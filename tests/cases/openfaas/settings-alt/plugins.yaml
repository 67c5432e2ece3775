apiVersion: v1
kind: ConfigMap
metadata: {name: openfaas-settings, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    replaces: openfaas
    config: {imagePullPolicy: IfNotPresent, setNonRootUser: true}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: probe-settings, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    replaces: probes
    config:
      httpProbe: false
      liveness: {initialDelaySeconds: 11, timeoutSeconds: 6, periodSeconds: 13}
      # The recorded result has the liveness delay here too.
      readiness: {initialDelaySeconds: 11, timeoutSeconds: 4, periodSeconds: 5}
