# A Function that every example plugin has something to do for.
apiVersion: openfaas.com/v1
kind: Function
metadata: {name: resize}
spec:
  name: resize
  image: registry.example/resize:1.0
  labels: {gpu: "true", com.openfaas.scale.max: "5"}
  annotations: {example.com/claim: pictures}
  limits: {memory: 64Mi}
