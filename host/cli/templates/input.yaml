apiVersion: openfaas.com/v1
kind: Function
metadata:
  name: echo
  namespace: openfaas-fn
spec:
  name: echo
  image: registry.example/echo:1.0
