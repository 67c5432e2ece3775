{{- if include "fnsmith.isEnabled" . }}
{{- $labels := include "fnsmith.labels" . | fromYaml }}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "fnsmith.baseName" . | toYaml }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge dict $labels .Values.metrics.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- toYaml $labels | nindent 6 }}
  endpoints:
  - port: metrics
{{- end }}
{{- if .Values.metrics.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "fnsmith.baseName" . | toYaml }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge dict $labels .Values.metrics.prometheusRule.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
