apiVersion: openfaas.com/v1
kind: Function
metadata:
  name: echo
  namespace: openfaas-fn
spec:
  name: echo
  image: registry.example/demo/echo:1.0
  environment:
    write_timeout: 45s
  labels:
    com.openfaas.scale.min: "2"
  annotations:
    com.openfaas.health.http.path: /healthz
  constraints:
  - node.platform.arch == aarch64
  limits:
    memory: 128Mi
