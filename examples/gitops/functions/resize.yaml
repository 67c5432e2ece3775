apiVersion: openfaas.com/v1
kind: Function
metadata: {name: resize, namespace: openfaas-fn}
spec:
  name: resize
  image: registry.example/demo/resize:2.3
  limits: {memory: 512Mi}
  secrets: [storage]
