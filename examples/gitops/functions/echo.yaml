apiVersion: openfaas.com/v1
kind: Function
metadata: {name: echo, namespace: openfaas-fn}
spec:
  name: echo
  image: registry.example/demo/echo:1.0
  limits: {memory: 128Mi}
