apiVersion: compute.functionmesh.io/v1alpha1
kind: Function
metadata:
  name: enrich
spec:
  className: com.example.Enrich
  java:
    jar: enrich.jar
    jarLocation: function://shop/orders/enrich@1.0
  input:
    topics: [persistent://shop/orders/placed]
  output:
    topic: persistent://shop/orders/enriched
  replicas: 1
  maxReplicas: 4
  resources:
    requests: {cpu: 250m, memory: 512M}
    limits: {cpu: 500m, memory: 1G}
  pulsar:
    pulsarConfig: pulsar
