apiVersion: kubeless.io/v1beta1
kind: Function
metadata: {name: tally, labels: {team: stock}}
spec:
  runtime: python3.8
  handler: tally.run
  timeout: "30"
  deps: |
    tabulate==0.9.0
  function: |
    def run(event, context):
        return len(event["data"])
  deployment:
    spec:
      replicas: 2
      template:
        spec:
          containers:
          - env: [{name: UNIT, value: crates}]
            resources: {limits: {memory: 96Mi}}
  service:
    ports: [{name: web, port: 9000, targetPort: 9000}]
---
apiVersion: kubeless.io/v1beta1
kind: Function
metadata: {name: archive, namespace: stock}
spec:
  runtime: nodejs14
  handler: archive.run
  function-content-type: url+zip
  function: https://files.example/archive.zip
  checksum: sha256:0000000000000000000000000000000000000000000000000000000000000000
  horizontalPodAutoscaler:
    metadata: {name: archive}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: archive}
      minReplicas: 1
      maxReplicas: 3
      metrics: [{type: Resource, resource: {name: cpu, targetAverageUtilization: 60}}]
---
apiVersion: kubeless.io/v1beta1
kind: Function
metadata: {name: prebuilt}
spec:
  deployment: {spec: {template: {spec: {containers: [{image: "registry.example/prebuilt:2"}]}}}}
