{{- if include "fnsmith.isEnabled" . }}
{{- $plugins := deepCopy .Values.plugins }}
{{- if and (has "openfaas" .Values.kinds) (ne .Values.profilesNamespace "openfaas") }}
{{- $_ := set $plugins "profiles-namespace" (dict "replaces" "profiles" "config" (dict "namespace" .Values.profilesNamespace)) }}
{{- end }}
{{- $globalNamespace := include "fnsmith.backendConfigNamespace" . }}
{{- /* Two plugins cannot replace one step, so one of the user's own has to name the namespace itself. */}}
{{- $isReplaced := regexMatch "replaces\\W+function-mesh" (toJson .Values.plugins) }}
{{- if and (has "function-mesh" .Values.kinds) (ne $globalNamespace "default") (not $isReplaced) }}
{{- $_ := set $plugins "backend-config-namespace" (dict "replaces" "function-mesh" "config" (dict "globalBackendConfigNamespace" $globalNamespace)) }}
{{- end }}
{{- range $name, $settings := $plugins }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    fnsmith.dev/plugin: "true"
    {{- include "fnsmith.labels" $ | nindent 4 }}
data: {{- dict "plugin.yaml" (ternary $settings (toYaml $settings) (kindIs "string" $settings)) | toYaml | nindent 2 }}
{{- end }}
{{- end }}
