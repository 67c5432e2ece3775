apiVersion: compute.functionmesh.io/v1alpha1
kind: Function
metadata: {name: price, namespace: shop}
spec:
  className: com.example.Price
  java: {jar: price.jar, jarLocation: "function://shop/orders/price@2", log: {level: debug}}
  input: {topics: ["persistent://shop/orders/placed"]}
  output: {topic: "persistent://shop/orders/priced"}
  logTopic: persistent://shop/orders/logs
  funcConfig: {currency: EUR}
  secretsMap: {rates: {path: rates, key: token}}
  minReplicas: 2
  maxReplicas: 6
  resources: &resources
    requests: {cpu: 200m, memory: 1G}
    limits: {cpu: 400m, memory: 1.1G}
  pod: {labels: {team: shop}, nodeSelector: {disk: ssd}, liveness: {periodSeconds: 20}}
  pulsar: {pulsarConfig: pulsar, authSecret: pulsar-auth}
---
apiVersion: compute.functionmesh.io/v1alpha1
kind: Function
metadata: {name: label}
spec:
  className: label.Label
  python: {py: /pulsar/label.py}
  image: registry.example/label:1
  input: {topicPattern: "persistent://shop/orders/.*"}
  output: {topic: "persistent://shop/labels/made"}
  replicas: 1
  resources: {requests: {cpu: 100m, memory: 256M}, limits: {cpu: 200m, memory: 512M}}
  pulsar: {pulsarConfig: pulsar}
---
apiVersion: compute.functionmesh.io/v1alpha1
kind: Function
metadata: {name: count}
spec:
  golang: {go: count, goLocation: "function://shop/orders/count@1"}
  input: {topics: ["persistent://shop/orders/priced"]}
  output: {topic: "persistent://shop/orders/counted"}
  resources: {requests: {cpu: 100m, memory: 128M}, limits: {cpu: 200m, memory: 256M}}
  pulsar: {pulsarConfig: pulsar}
