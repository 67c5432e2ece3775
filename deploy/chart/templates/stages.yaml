{{- if and (include "fnsmith.isEnabled" .) .Values.rollout.stages }}
{{- range .Values.rollout.stages }}
{{- if and (hasKey . "namespaceSelector") (eq (toString $.Values.namespaceAccess) "false") }}
{{- fail (printf "the stage %q has a namespaceSelector, which needs namespaceAccess=true" .name) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: fnsmith-stages
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fnsmith.labels" . | nindent 4 }}
data: {{- dict "stages.yaml" (toYaml .Values.rollout.stages) | toYaml | nindent 2 }}
{{- end }}
