{{- if include "fnsmith.isEnabled" . }}
{{- $namespaces := list }}
{{- range include "fnsmith.roles" . | fromJsonArray }}
{{- $namespaces = append $namespaces .namespace }}
{{- end }}
{{- range without (uniq $namespaces) .Release.Namespace "default" }}
{{- if and $.Values.createNamespaces (include "fnsmith.isFree" (dict "apiVersion" "v1" "kind" "Namespace" "name" . "release" $.Release)) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote . }}
  annotations: {{- include "fnsmith.keep" $ | nindent 4 }}
{{- end }}
{{- end }}
{{- range ternary .Values.kinds list .Values.installCRDs }}
{{- range $.Files.Get (printf "definitions/%s.yaml" .) | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- if include "fnsmith.isFree" (dict "apiVersion" $crd.apiVersion "kind" $crd.kind "name" $crd.metadata.name "release" $.Release) }}
{{- $_ := set $crd.metadata "annotations" (include "fnsmith.keep" $ | fromYaml) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
