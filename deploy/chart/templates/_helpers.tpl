{{/* Only false turns the chart off, since the value has no default. */}}
{{- define "fnsmith.isEnabled" -}}
{{- if ne (toString .Values.enabled) "false" }}true{{ end }}
{{- end }}

{{/* What objects are named after. It is not "fnsmith.fullname", which a parent chart named fnsmith would redefine. */}}
{{- define "fnsmith.baseName" -}}
{{ .Values.fullnameOverride | default .Release.Name }}
{{- end }}

{{- define "fnsmith.labels" -}}
app.kubernetes.io/name: fnsmith
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Every operator, with its scope filled in. No namespaces means all. */}}
{{- define "fnsmith.shards" -}}
{{- $shards := list }}
{{- $baseName := include "fnsmith.baseName" . }}
{{- range .Values.shards | default (list (dict "name" "default")) }}
{{- $namespaces := .watchNamespaces | default (ternary list $.Values.watchNamespaces $.Values.clusterWide) }}
{{- if not (or $namespaces $.Values.clusterWide) }}
{{- fail "watchNamespaces is empty; name a namespace, or set clusterWide=true" }}
{{- end }}
{{- $fullName := ternary $baseName (printf "%s-%s" $baseName .name) (eq .name "default") }}
{{- $shards = append $shards (dict "name" .name "fullName" $fullName "selector" .selector "namespaces" $namespaces) }}
{{- end }}
{{- toJson $shards }}
{{- end }}

{{/* The Function kinds that are served. */}}
{{- define "fnsmith.kinds" -}}
{{- $groups := dict "openfaas" "openfaas.com" "kubeless" "kubeless.io" "function-mesh" "compute.functionmesh.io" }}
{{- $further := dict "kubeless" (dict "HTTPTrigger" "httptriggers" "CronJobTrigger" "cronjobtriggers") "function-mesh" (dict "Source" "sources" "Sink" "sinks" "FunctionMesh" "functionmeshes") }}
{{- $kinds := .Values.customKinds }}
{{- range $family := .Values.kinds }}
{{- range $kind, $resource := merge (dict "Function" "functions") (get $further $family | default dict) }}
{{- $kinds = append $kinds (dict "group" (get $groups $family) "kind" $kind "resource" $resource) }}
{{- end }}
{{- end }}
{{- if not $kinds }}
{{- fail "kinds and customKinds are both empty; name a kind of Function" }}
{{- end }}
{{- toJson $kinds }}
{{- end }}

{{- define "fnsmith.backendConfigRule" -}}
- {apiGroups: [compute.functionmesh.io], resources: [backendconfigs], verbs: [list, watch]}
{{- end }}

{{/* An upgrade with --reuse-values has none, which is not an empty one. */}}
{{- define "fnsmith.backendConfigNamespace" -}}
{{ ternary .Values.backendConfigNamespace "default" (hasKey .Values "backendConfigNamespace") }}
{{- end }}

{{/* What the operator needs wherever Functions run. */}}
{{- define "fnsmith.functionRules" -}}
{{- range include "fnsmith.kinds" . | fromJsonArray }}
- apiGroups: [{{ .group | quote }}]
  resources: [{{ .resource | quote }}]
  {{- /* Patching is for removing an earlier controller's finalizer, and OpenFaaS had none. */}}
  verbs: [get, list, watch{{ if ne .group "openfaas.com" }}, patch{{ end }}]
- apiGroups: [{{ .group | quote }}]
  resources: [{{ printf "%s/status" .resource | quote }}]
  verbs: [patch]
{{- end }}
{{- $children := dict "" (list "services" "configmaps") "apps" (list "deployments" "statefulsets") "autoscaling" (list "horizontalpodautoscalers") "policy" (list "poddisruptionbudgets") "route.openshift.io" (list "routes") }}
{{- if has "kubeless" .Values.kinds }}
{{- $children = merge $children (dict "networking.k8s.io" (list "ingresses") "batch" (list "cronjobs")) }}
{{- end }}
{{- if has "function-mesh" .Values.kinds }}
{{- $children = merge $children (dict "compute.functionmesh.io" (list "functions" "sources" "sinks") "autoscaling.k8s.io" (list "verticalpodautoscalers")) }}
{{ include "fnsmith.backendConfigRule" . }}
{{- end }}
{{- range .Values.allowedKinds }}
{{- $_ := set $children .group (append (get $children .group | default list) .resource) }}
{{- end }}
{{- range $group, $resources := $children }}
- apiGroups: [{{ $group | quote }}]
  resources: {{ toJson $resources }}
  verbs: [get, list, watch, create, patch, delete]
{{- end }}
- {apiGroups: [""], resources: [events], verbs: [list, create, patch]}
{{- /* To say why a Function's pods fail, and to free a StatefulSet that a broken pod keeps from going back. */}}
- {apiGroups: [""], resources: [pods], verbs: [list, delete]}
- {apiGroups: [apps], resources: [replicasets], verbs: [list]}
{{- if .Values.secretAccess }}
- {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
{{- end }}
{{- with .Values.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* What no Role can grant. A Function's Namespace is read for `namespaceObject` and `namespaceSelector`. */}}
{{- define "fnsmith.clusterRules" -}}
{{- $names := list }}
{{- range include "fnsmith.shards" . | fromJsonArray }}
{{- $names = concat $names .namespaces }}
{{- end }}
{{- if .Values.namespaceAccess }}
- {apiGroups: [""], resources: [namespaces], {{ if not .Values.clusterWide }}resourceNames: {{ $names | uniq | toJson }}, {{ end }}verbs: [list, watch]}
{{- end }}
{{- with .Values.extraClusterRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* The Roles outside the release's namespace, each with a purpose, a namespace and rules. */}}
{{- define "fnsmith.roles" -}}
{{- $roles := list }}
{{- if not .Values.clusterWide }}
{{- range include "fnsmith.shards" . | fromJsonArray }}
{{- range .namespaces }}
{{- $roles = append $roles (dict "purpose" "functions" "namespace" . "rules" (include "fnsmith.functionRules" $)) }}
{{- end }}
{{- end }}
{{- end }}
{{- if has "openfaas" .Values.kinds }}
{{- $roles = append $roles (dict "purpose" "profiles" "namespace" .Values.profilesNamespace "rules" "- {apiGroups: [openfaas.com], resources: [profiles], verbs: [list, watch]}") }}
{{- end }}
{{- if has "kubeless" .Values.kinds }}
{{- $roles = append $roles (dict "purpose" "kubeless" "namespace" "kubeless" "rules" "- {apiGroups: [\"\"], resources: [configmaps], verbs: [list, watch]}") }}
{{- end }}
{{- if and (has "function-mesh" .Values.kinds) (not .Values.clusterWide) (include "fnsmith.backendConfigNamespace" .) }}
{{- $roles = append $roles (dict "purpose" "backend-config" "namespace" (include "fnsmith.backendConfigNamespace" .) "rules" (include "fnsmith.backendConfigRule" .)) }}
{{- end }}
{{- $roles | uniq | toJson }}
{{- end }}

{{- define "fnsmith.homeRules" -}}
# Plugins are read here, and the rollout's state, saved revisions and what was last accepted kept.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- if .Values.secretAccess }}
# The key that Secrets' revisions are made with. The operator makes it by an apply, which names it.
- {apiGroups: [""], resources: [secrets], resourceNames: [fnsmith-revision-key], verbs: [get, create, patch]}
{{- end }}
{{- with .Values.pluginPullSecrets }}
- {apiGroups: [""], resources: [secrets], resourceNames: {{ toJson . }}, verbs: [get]}
{{- end }}
{{- end }}

{{/* Whether to render an object that may exist already: not if somebody else made it. */}}
{{- define "fnsmith.isFree" -}}
{{- $live := lookup .apiVersion .kind "" .name }}
{{- $marks := dig "metadata" "annotations" dict $live }}
{{- if or (not $live) (and (eq (get $marks "meta.helm.sh/release-name") .release.Name) (eq (get $marks "meta.helm.sh/release-namespace") .release.Namespace)) }}true{{ end }}
{{- end }}

{{/* Deleting a CRD or a namespace would delete every Function in it. */}}
{{- define "fnsmith.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}
