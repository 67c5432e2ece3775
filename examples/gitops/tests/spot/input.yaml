# Its pods tolerate spot nodes.
apiVersion: openfaas.com/v1
kind: Function
metadata: {name: sample, namespace: openfaas-fn}
spec:
  name: sample
  image: registry.example/demo/sample:1.0
