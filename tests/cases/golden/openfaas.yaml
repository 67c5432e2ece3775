# The least that a Function can be. It gets its family's customary namespace.
apiVersion: openfaas.com/v1
kind: Function
metadata: {name: least}
spec: {name: least, image: "registry.example/least:1"}
---
apiVersion: openfaas.com/v1
kind: Function
metadata: {name: invoices, namespace: billing, labels: {team: billing}}
spec:
  name: invoices
  image: registry.example/billing/invoices:4.2
  handler: ./invoices --serve
  readOnlyRootFilesystem: true
  environment: {write_timeout: 2m, REGION: north, EMPTY: ""}
  labels: {com.openfaas.scale.min: "3", tier: gold}
  annotations:
    com.openfaas.health.http.path: /alive
    com.openfaas.health.http.initialDelay: 7s
    com.openfaas.ready.http.path: /ready
    com.openfaas.profile: spread
    com.openfaas.serviceaccount: invoices
  constraints: [disk=ssd, zone!=south]
  secrets: [ledger, pull, unseen]
  limits: {cpu: 500m, memory: 256Mi}
  requests: {cpu: 100m, memory: 64Mi}
---
apiVersion: openfaas.com/v1alpha2
kind: Function
metadata: {name: old}
spec: {name: old, image: "registry.example/old:1", replicas: 2}
---
apiVersion: v1
kind: Secret
metadata: {name: ledger, namespace: billing}
stringData: {token: not-shown}
---
apiVersion: v1
kind: Secret
metadata: {name: pull, namespace: billing}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: "{}"}
---
apiVersion: openfaas.com/v1
kind: Profile
metadata: {name: spread, namespace: openfaas}
spec:
  tolerations: [{key: billing, operator: Exists}]
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
