# Each entry is a policy with its cases. `for` stands for its resource rules, and is pods unless it says otherwise.
# `binding` is merged into a binding that denies. A case's `pod`, `container` and `deployment` are merged into
# the workload, and `add` is a further resource.
host-namespaces:
  validations:
  - {expression: '!has(object.spec.hostNetwork) || !object.spec.hostNetwork', message: no host network}
  - {expression: '!object.spec.?hostPID.orValue(false)', message: no host processes, reason: Forbidden}
  cases:
  - {is: pass}
  - {is: pass, pod: {hostNetwork: false}}
  - {is: deny, pod: {hostNetwork: true}}
  - {is: deny, pod: {hostPID: true}}
false-is-dropped:
  validations: [{expression: object.spec.hostNetwork == false || object.spec.hostNetwork}]
  cases: [{is: fail, pod: {hostNetwork: false}}, {is: pass, pod: {hostNetwork: true}}]
false-is-kept:
  validations: [{expression: 'object.spec.containers.all(c, c.securityContext.privileged == false)'}]
  cases:
  - {is: pass, container: {securityContext: {privileged: false}}}
  - {is: fail}
all-containers:
  variables:
  - {name: init, expression: 'has(object.spec.initContainers) ? object.spec.initContainers : []'}
  - {name: all, expression: object.spec.containers + variables.init}
  - {name: bad, expression: "variables.all.filter(c, !c.image.startsWith('registry.example/')).map(c, c.name)"}
  - {name: unused, expression: object.spec.nothing}
  validations: [{expression: size(variables.bad) == 0, messageExpression: "'foreign: ' + variables.bad.join(', ')"}]
  cases:
  - {is: pass}
  - {is: deny, pod: {initContainers: [{name: setup, image: busybox}]}}
pull-policy:
  validations: [{expression: "object.spec.containers.all(c, c.imagePullPolicy == 'Always')"}]
  cases:
  - {is: pass, pod: {containers: [{$patch: replace}, {name: a, image: a}]}}
  - {is: deny, pod: {containers: [{$patch: replace}, {name: a, image: 'a:1'}]}}
spelling:
  validations:
  - expression: "object.spec.containers[0].resources.limits.cpu == '500m' && object.spec.containers[0].resources.limits.memory == '1Gi'"
  cases:
  - {is: pass, container: {resources: {limits: {cpu: '0.5', memory: 1024Mi}}}}
  - {is: deny, container: {resources: {limits: {cpu: '0.5', memory: 1000Mi}}}}
requests-from-limits:
  validations: [{expression: "object.spec.containers.all(c, has(c.resources.requests) && 'memory' in c.resources.requests)"}]
  cases: [{is: pass, container: {resources: {limits: {memory: 64Mi}}}}, {is: deny}]
templates-copy-no-limits:
  for: apps/v1/deployments
  validations: [{expression: 'object.spec.template.spec.containers.all(c, has(c.resources.requests))'}]
  cases:
  - {is: deny, container: {resources: {limits: {memory: 64Mi}}}}
  - {is: pass, container: {resources: {requests: {memory: 64Mi}}}}
guaranteed:
  validations: [{expression: "object.status.qosClass == 'Guaranteed'"}]
  cases:
  - {is: pass, container: {resources: {limits: {cpu: '1', memory: 64Mi}}}}
  - {is: deny, container: {resources: {limits: {memory: 64Mi}}}}
token-volume:
  validations: [{expression: '!has(object.spec.volumes) || object.spec.volumes.all(v, !has(v.projected))'}]
  cases: [{is: deny}, {is: pass, pod: {automountServiceAccountToken: false}}]
mounts-are-read-only:
  validations: [{expression: 'object.spec.containers.all(c, c.volumeMounts.all(m, has(m.readOnly)))'}]
  cases:
  - {is: pass}
  - {is: deny, pod: {volumes: [{name: v}]}, container: {volumeMounts: [{name: v, mountPath: /v, readOnly: false}]}}
volume-types:
  validations: [{expression: 'object.spec.volumes.all(v, has(v.emptyDir) || has(v.projected))'}]
  cases: [{is: pass, pod: {volumes: [{name: v}]}}, {is: deny, pod: {volumes: [{name: v, hostPath: {path: /}}]}}]
tolerations:
  validations: [{expression: 'object.spec.tolerations.filter(t, has(t.tolerationSeconds)).size() == 2'}]
  cases:
  - {is: pass, pod: {tolerations: [{key: spot, operator: Exists}]}}
  - {is: deny, pod: {tolerations: [{operator: Exists}]}}
service-links:
  validations: [{expression: "!object.spec.enableServiceLinks && object.spec.serviceAccountName == 'default'"}]
  cases: [{is: pass, pod: {enableServiceLinks: false}}, {is: deny, pod: {enableServiceLinks: null}}]
priority:
  validations:
  - expression: "object.spec.priority == 0 && object.spec.preemptionPolicy == 'PreemptLowerPriority' && object.spec.dnsPolicy == 'ClusterFirst'"
  cases: [{is: pass}, {is: deny, pod: {dnsPolicy: Default}}]
host-ports:
  validations: [{expression: "object.spec.containers.all(c, c.ports.all(p, p.protocol == 'TCP' && !has(p.hostPort)))"}]
  cases: [{is: pass}, {is: deny, pod: {hostNetwork: true}}]
probe-defaults:
  validations:
  - expression: "object.spec.containers[0].startupProbe.periodSeconds == 10 && object.spec.containers[0].startupProbe.httpGet.scheme == 'HTTP'"
  cases:
  - {is: pass, container: {startupProbe: {periodSeconds: 0, httpGet: {port: 80}}}}
  - {is: deny, container: {startupProbe: {periodSeconds: 2, httpGet: {port: 80}}}}
the-request:
  validations:
  - expression: >-
      request.operation == 'CREATE' && oldObject == null && request.kind.kind == 'Pod' && request.kind.group == '' &&
      request.resource.resource == 'pods' && request.requestKind.version == 'v1' && !has(request.subResource) &&
      request.name == object.metadata.name && request.namespace == object.metadata.namespace
  - expression: "object.metadata.name.startsWith(object.metadata.generateName) && 'pod-template-hash' in object.metadata.labels"
  - expression: '!has(object.spec.hostIPC)'
  cases: [{is: pass}, {is: deny, pod: {hostIPC: true}}]
replicas:
  for: apps/v1/deployments
  validations:
  - expression: "object.spec.replicas <= 3 && object.spec.strategy.type == 'RollingUpdate' && object.spec.progressDeadlineSeconds == 600"
    messageExpression: "object.metadata.name + ' has ' + string(object.spec.replicas)"
  cases: [{is: pass}, {is: deny, deployment: {spec: {replicas: 4}}}]
any-workload:
  matchConstraints:
    resourceRules:
    - {apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
    - {apiGroups: [apps, batch], apiVersions: ['*'], operations: ['*'], resources: [deployments, statefulsets, jobs], scope: Namespaced}
  variables: [{name: pod, expression: "object.kind == 'Pod' ? object.spec : object.spec.template.spec"}]
  validations: [{expression: 'variables.pod.containers.all(c, c.?securityContext.?capabilities.?add.orValue([]).size() == 0)'}]
  cases: [{is: pass}, {is: deny, container: {securityContext: {capabilities: {add: [NET_ADMIN]}}}}]
services:
  for: /v1/services
  validations: [{expression: "object.spec.type == 'ClusterIP' && object.spec.clusterIP != 'None' && object.spec.ports.all(p, p.protocol == 'TCP' && p.targetPort != 0)"}]
  cases:
  - {is: pass, add: {apiVersion: v1, kind: Service, metadata: {name: more}, spec: {ports: [{port: 80}]}}}
  - {is: deny, add: {apiVersion: v1, kind: Service, metadata: {name: more}, spec: {clusterIP: None, ports: [{port: 80}]}}}
autoscalers:
  for: autoscaling/v2/horizontalpodautoscalers
  validations: [{expression: object.spec.maxReplicas <= 5 * object.spec.minReplicas}]
  cases:
  - is: pass
    container: {resources: {requests: {cpu: 1m}}}
    add: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: f}}}
  - is: deny
    container: {resources: {requests: {cpu: 1m}}}
    add: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 6, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: f}}}
exclusions:
  matchConstraints:
    resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*']}]
    excludeResourceRules:
    - {apiGroups: ['', apps], apiVersions: [v1], operations: [CREATE], resources: [pods, services, deployments, replicasets]}
    - {apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [allowed]}
  validations: [{expression: 'false'}]
  cases:
  - {is: pass, add: {apiVersion: v1, kind: ConfigMap, metadata: {name: allowed}}}
  - {is: deny, add: {apiVersion: v1, kind: ConfigMap, metadata: {name: other}}}
other-requests:
  matchConstraints:
    resourceRules:
    - {apiGroups: [''], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [pods]}
    - {apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods/exec]}
    - {apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [services], scope: Cluster}
    - {apiGroups: [apps], apiVersions: [v1beta2], operations: [CREATE], resources: [deployments]}
    - {apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps/*]}
  validations: [{expression: 'false'}]
  cases: [{is: pass}, {is: deny, add: {apiVersion: v1, kind: ConfigMap}}]
object-selector:
  matchConstraints: {objectSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]}}
  validations: [{expression: 'false'}]
  cases: [{is: deny}, {is: pass, deployment: {spec: {template: {metadata: {labels: {exempt: 'yes'}}}}}}]
selected-namespace:
  binding: {matchResources: {namespaceSelector: {matchLabels: {tier: prod}}}}
  validations: [{expression: '!has(object.spec.hostIPC)'}]
  cases: [{is: pass}, {is: deny, pod: {hostIPC: true}}]
other-namespace:
  matchConstraints: {namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [admission]}]}}
  validations: [{expression: 'false'}]
  cases: [{is: pass}]
narrower-binding:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: ['*']}]}
  binding: {matchResources: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}}
  validations: [{expression: 'false'}]
  cases: [{is: pass}, {is: deny, add: {apiVersion: v1, kind: ConfigMap}}]
namespace-object:
  validations:
  - expression: "object.metadata.labels[?'tier'].orValue('') == namespaceObject.metadata.labels.tier && namespaceObject.metadata.labels['kubernetes.io/metadata.name'] == 'admission'"
  cases: [{is: deny}, {is: pass, deployment: {spec: {template: {metadata: {labels: {tier: prod}}}}}}]
conditions:
  matchConditions:
  - {name: no-namespace, expression: namespaceObject == null}
  - {name: errs, expression: object.spec.hostIPC == true}
  - {name: shared, expression: has(object.spec.shareProcessNamespace)}
  validations: [{expression: 'false', message: matched}]
  cases:
  - {is: pass}
  - {is: fail, pod: {shareProcessNamespace: true}}
  - {is: deny, pod: {shareProcessNamespace: true, hostIPC: true}}
ignored-conditions:
  failurePolicy: Ignore
  matchConditions: [{name: errs, expression: object.spec.hostIPC == true}]
  validations: [{expression: 'false'}]
  cases: [{is: pass}, {is: deny, pod: {hostIPC: true}}]
ignored-errors:
  failurePolicy: Ignore
  validations: [{expression: '!object.spec.hostIPC'}, {expression: '!has(object.spec.hostPID)'}]
  cases: [{is: pass}, {is: deny, pod: {hostPID: true}}]
warns:
  binding: {validationActions: [Warn, Audit]}
  validations: [{expression: object.spec.shareProcessNamespace == false, message: do not share}]
  cases:
  - {is: pass, pod: {shareProcessNamespace: false}}
  - {is: warn, pod: {shareProcessNamespace: true}}
  - {is: warn}
audits:
  binding: {validationActions: [Audit]}
  validations: [{expression: '!has(object.spec.hostPID)'}]
  auditAnnotations: [{key: k, valueExpression: "has(object.spec.hostIPC) ? string(object.spec.nothing) : ''"}]
  cases: [{is: pass}, {is: audit, pod: {hostPID: true}}, {is: fail, pod: {hostIPC: true}}]
messages:
  validations:
  - {expression: '!has(object.spec.hostname)', message: plain, messageExpression: "string({'a': ' a ', 'b': ' ', 'c': 'x\\ny'}[object.spec.hostname])"}
  cases:
  - {is: pass}
  - {is: deny, pod: {hostname: a}}
  - {is: deny, pod: {hostname: b}}
  - {is: deny, pod: {hostname: c}}
  - {is: deny, pod: {hostname: d}}
params:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  binding: {paramRef: {name: limits, parameterNotFoundAction: Deny}}
  validations:
  - expression: 'object.spec.containers.all(c, !quantity(c.resources.limits.memory).isGreaterThan(quantity(params.data.memory)))'
    messageExpression: "'at most ' + params.data.memory"
  cases:
  - {is: pass, container: {resources: {limits: {memory: 1024Mi}}}}
  - {is: deny, container: {resources: {limits: {memory: 1025Mi}}}}
params-elsewhere:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  binding: {paramRef: {name: limits, namespace: admission-home, parameterNotFoundAction: Deny}}
  validations: [{expression: "object.spec.?hostname.orValue('') == params.data.memory"}]
  cases: [{is: deny}, {is: pass, pod: {hostname: far}}]
cluster-scoped-params:
  paramKind: {apiVersion: v1, kind: Namespace}
  binding: {paramRef: {name: admission, parameterNotFoundAction: Deny}}
  validations: [{expression: "object.spec.?hostname.orValue('') == params.metadata.labels.tier"}]
  cases: [{is: deny}, {is: pass, pod: {hostname: prod}}]
no-param-ref:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  validations: [{expression: 'params == null && !has(object.spec.hostPID)'}]
  cases: [{is: pass}, {is: deny, pod: {hostPID: true}}]
missing-params-deny:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  binding: {validationActions: [Warn], paramRef: {name: missing, parameterNotFoundAction: Deny}}
  validations: [{expression: 'true'}]
  cases: [{is: fail}]
missing-params-ignored:
  failurePolicy: Ignore
  paramKind: {apiVersion: v1, kind: ConfigMap}
  binding: {paramRef: {name: missing, parameterNotFoundAction: Deny}}
  validations: [{expression: 'false'}]
  cases: [{is: pass}]
missing-params-allow:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  binding: {paramRef: {name: missing, parameterNotFoundAction: Allow}}
  validations: [{expression: 'false'}]
  cases: [{is: pass}]
