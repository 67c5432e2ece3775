{{- $plugins := deepCopy .Values.plugins }}
{{- if and (has "openfaas" .Values.kinds) (ne .Values.profilesNamespace "openfaas") }}
{{- $_ := set $plugins "profiles-namespace" (dict "replaces" "profiles" "config" (dict "namespace" .Values.profilesNamespace)) }}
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
