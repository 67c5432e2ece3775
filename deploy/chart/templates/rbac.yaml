{{- if include "fnsmith.isEnabled" . }}
{{- /* An upgrade with --reuse-values has none, which is not false. */}}
{{- if ne (toString .Values.serviceAccount.create) "false" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Values.serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fnsmith.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- $roles := include "fnsmith.roles" . | fromJsonArray }}
{{- $roles = prepend $roles (dict "purpose" "operator" "namespace" .Release.Namespace "rules" (include "fnsmith.homeRules" .)) }}
{{- if .Values.clusterWide }}
{{- $definitions := "\n- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}" }}
{{- $profiles := ternary "\n- {apiGroups: [openfaas.com], resources: [profiles], verbs: [list, watch]}" "" (has "openfaas" .Values.kinds) }}
{{- $roles = append $roles (dict "purpose" "functions" "rules" (print (include "fnsmith.functionRules" .) $definitions $profiles)) }}
{{- end }}
{{- if or .Values.namespaceAccess .Values.extraClusterRules }}
{{- $roles = append $roles (dict "purpose" "cluster" "rules" (include "fnsmith.clusterRules" .)) }}
{{- end }}
{{- range $roles }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := list $.Release.Namespace (include "fnsmith.baseName" $) .purpose | uniq | join "-" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "fnsmith.labels" $ | nindent 4 }}
rules:
{{ trim .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "fnsmith.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
- {kind: ServiceAccount, name: {{ $.Values.serviceAccount.name | quote }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
