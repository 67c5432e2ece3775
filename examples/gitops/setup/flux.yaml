# Has Flux 2.5 or later deploy this repository, which it knows as the GitRepository `functions`.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: plugins, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: functions}
  path: ./plugins
  interval: 10m
  prune: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: functions, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: functions}
  path: ./functions
  dependsOn: [{name: plugins}]
  interval: 10m
  retryInterval: 1m
  prune: true
  wait: true
  # Longer than a workload's deadline of 600 s, so that Flux reports a failure and not a timeout.
  timeout: 12m
  # Flux compares `status.observedGeneration` by itself, and waits while neither expression is true.
  healthCheckExprs:
  - apiVersion: openfaas.com/v1
    kind: Function
    current: &ready status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
    failed: &stalled status.?conditions.orValue([]).exists(c, c.type == 'Stalled' && c.status == 'True')
  - {apiVersion: kubeless.io/v1beta1, kind: Function, current: *ready, failed: *stalled}
  - {apiVersion: kubeless.io/v1beta1, kind: HTTPTrigger, current: *ready, failed: *stalled}
  - {apiVersion: kubeless.io/v1beta1, kind: CronJobTrigger, current: *ready, failed: *stalled}
  # Function Mesh keeps its conditions in a map.
  - apiVersion: compute.functionmesh.io/v1alpha1
    kind: Function
    current: &map-ready status.?conditions.?Ready.?status.orValue('') == 'True'
    failed: &map-stalled status.?conditions.?Stalled.?status.orValue('') == 'True'
  - {apiVersion: compute.functionmesh.io/v1alpha1, kind: Source, current: *map-ready, failed: *map-stalled}
  - {apiVersion: compute.functionmesh.io/v1alpha1, kind: Sink, current: *map-ready, failed: *map-stalled}
  # Upstream's CRD leaves a FunctionMesh only `condition`. While it is stalled, the action is "REASON: MESSAGE".
  - apiVersion: compute.functionmesh.io/v1alpha1
    kind: FunctionMesh
    current: status.?condition.?status.orValue('') == 'True'
    failed: status.?condition.?action.orValue('').contains(':')
