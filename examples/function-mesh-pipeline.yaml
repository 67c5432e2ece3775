# A Source, a Function and a Sink, with defaults for all the pods of their namespace.
apiVersion: compute.functionmesh.io/v1alpha1
kind: FunctionMesh
metadata:
  name: orders
spec:
  sources:
  - name: shop
    className: com.example.ShopSource
    java: {jar: shop.jar, jarLocation: source://public/default/shop@1}
    sourceConfig: {region: north}
    output: {topic: orders-raw, typeClassName: java.lang.String}
    pulsar: &pulsar {pulsarConfig: pulsar}
    resources: &resources
      requests: {cpu: 200m, memory: 512M}
      limits: {memory: 512M}
  functions:
  - name: price
    className: com.example.Price
    java: {jar: price.jar, jarLocation: function://public/default/price@1}
    input: {topics: [orders-raw], typeClassName: java.lang.String}
    output: {topic: orders-priced, typeClassName: java.lang.String}
    maxReplicas: 4
    pulsar: *pulsar
    resources: *resources
  sinks:
  - name: ledger
    className: com.example.LedgerSink
    java: {jar: ledger.jar, jarLocation: sink://public/default/ledger@1}
    sinkConfig: {table: orders}
    input: {topics: [orders-priced], typeClassName: java.lang.String}
    pulsar: *pulsar
    resources: *resources
---
apiVersion: compute.functionmesh.io/v1alpha1
kind: BackendConfig
metadata:
  name: backend-config
spec:
  env: {TZ: UTC}
  pod:
    liveness: {initialDelaySeconds: 60, periodSeconds: 30}
