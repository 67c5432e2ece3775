# The account that ci/check.sh runs `fnsmith diff` as. An administrator applies this file once.
apiVersion: v1
kind: ServiceAccount
metadata: {name: fnsmith-ci, namespace: fnsmith}
automountServiceAccountToken: false
---
# RBAC cannot tell a dry run from a write, so this policy does. It comes first, to be there before the rights are.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: fnsmith-ci-dry-run-only}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["*"], scope: Namespaced}
  matchConditions:
  - name: ci-account
    expression: request.userInfo.username == "system:serviceaccount:fnsmith:fnsmith-ci"
  validations:
  - expression: request.dryRun
    message: the CI account may only make dry runs
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: fnsmith-ci-dry-run-only}
spec: {policyName: fnsmith-ci-dry-run-only, validationActions: [Deny]}
---
# The plugins, and how the operator is set up.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: fnsmith-ci, namespace: fnsmith}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
- {apiGroups: [apps], resources: [deployments], verbs: [list]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fnsmith-ci, namespace: fnsmith}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fnsmith-ci}
subjects: [{kind: ServiceAccount, name: fnsmith-ci, namespace: fnsmith}]
---
# Every Function, and what the built-in plugins look up. Add what your own plugins look up.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fnsmith-ci-read}
rules:
- {apiGroups: [openfaas.com, kubeless.io, compute.functionmesh.io], resources: ["*"], verbs: [get, list]}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [kubeless-config], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: fnsmith-ci-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fnsmith-ci-read}
subjects: [{kind: ServiceAccount, name: fnsmith-ci, namespace: fnsmith}]
---
# Dry runs of the Functions' children and pods. Add the kinds in the chart's `allowedKinds`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fnsmith-ci-dry-run}
rules:
- {apiGroups: [""], resources: [pods], verbs: [create]}
- {apiGroups: [""], resources: [configmaps, services], verbs: [get, list, create, patch]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list, create, patch]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list, create, patch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, create, patch]}
- {apiGroups: [route.openshift.io], resources: [routes], verbs: [get, list, create, patch]}
# Only for Kubeless.
- {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, create, patch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, create, patch]}
# Only for Function Mesh.
- {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [get, list, create, patch]}
- {apiGroups: [compute.functionmesh.io], resources: [functions, sources, sinks], verbs: [get, list, create, patch]}
---
# Repeat this for each namespace that has Functions. Never bind it in `fnsmith`, where a ConfigMap can be a plugin.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: fnsmith-ci-dry-run, namespace: openfaas-fn}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fnsmith-ci-dry-run}
subjects: [{kind: ServiceAccount, name: fnsmith-ci, namespace: fnsmith}]
