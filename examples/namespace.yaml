# What the plugins cost-center and team-defaults read.
apiVersion: v1
kind: Namespace
metadata:
  name: openfaas-fn
  labels: {cost-center: "4711"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: team-defaults, namespace: openfaas-fn}
data: {cpu: 50m, memory: 256Mi}
