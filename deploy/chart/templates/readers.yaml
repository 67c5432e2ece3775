{{- if and (include "fnsmith.isEnabled" .) .Values.readers }}
{{- /* What `fnsmith diff` and `doctor` read outside a tenant's own namespace. */}}
{{- $configMaps := dict "apiGroups" (list "") "resources" (list "configmaps") }}
{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $needs := list (list .Release.Namespace $configMaps) (list .Release.Namespace $leases) }}
{{- if has "openfaas" .Values.kinds }}
{{- $needs = append $needs (list .Values.profilesNamespace (dict "apiGroups" (list "openfaas.com") "resources" (list "profiles"))) }}
{{- end }}
{{- if has "kubeless" .Values.kinds }}
{{- $needs = append $needs (list "kubeless" $configMaps) }}
{{- end }}
{{- if and (has "function-mesh" .Values.kinds) (include "fnsmith.backendConfigNamespace" .) }}
{{- $needs = append $needs (list (include "fnsmith.backendConfigNamespace" .) (dict "apiGroups" (list "compute.functionmesh.io") "resources" (list "backendconfigs"))) }}
{{- end }}
{{- $rules := dict }}
{{- range $needs }}
{{- $rule := merge (dict "verbs" (list "get" "list")) (last .) }}
{{- $_ := set $rules (first .) (append (get $rules (first .) | default list) $rule) }}
{{- end }}
{{- $name := list .Release.Namespace (include "fnsmith.baseName" .) "reader" | uniq | join "-" }}
{{- range $namespace, $own := $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  labels: {{- include "fnsmith.labels" $ | nindent 4 }}
rules: {{- toYaml $own | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  labels: {{- include "fnsmith.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{- toYaml $.Values.readers | nindent 0 }}
{{- end }}
{{- end }}
