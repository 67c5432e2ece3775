{{- if include "fnsmith.isEnabled" . }}
{{- /* Each flag with its file. They are in the pod itself, since a plugin's author could edit a ConfigMap. */}}
{{- $trust := dict }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- range $flag, $text := dict "trusted-key" .Values.trustedKey "registry-ca" .Values.registryCA }}
{{- if $text }}
{{- $_ := set $trust $flag (print "fnsmith.dev/" $flag) }}
{{- $_ := set $annotations (get $trust $flag) $text }}
{{- end }}
{{- end }}
{{- include "fnsmith.pod.checkExtras" . }}
{{- $podFields := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- $_ := set $podFields "imagePullSecrets" (include "fnsmith.pod.pullSecrets" . | fromJsonArray) }}
{{- range include "fnsmith.shards" . | fromJsonArray }}
{{- $selector := include "fnsmith.labels" $ | fromYaml | merge (dict "fnsmith.dev/shard" .name) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ toYaml .fullName }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- toYaml $selector | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge dict $selector $.Values.podLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $.Values.serviceAccount.name | quote }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: {{ include "fnsmith.pod.image" $ | quote }}
        imagePullPolicy: {{ $.Values.image.pullPolicy }}
        args:
        - operator
        - --namespace={{ $.Release.Namespace }}
        - --shard={{ .name }}
        {{- range .namespaces }}
        - --watch-namespace={{ . }}
        {{- end }}
        {{- with .selector }}
        - {{ printf "--selector=%s" . | quote }}
        {{- end }}
        {{- range include "fnsmith.kinds" $ | fromJsonArray }}
        - {{ printf "--kind=%s/%s" .group .kind | quote }}
        {{- end }}
        {{- range $.Values.allowedKinds }}
        - {{ printf "--allow-kind=%s" (list .group .kind | compact | join "/") | quote }}
        {{- end }}
        {{- if not $.Values.secretAccess }}
        - --no-secret-access
        {{- end }}
        {{- if not $.Values.rollout.staging }}
        - --no-staging
        {{- end }}
        - --rollout-budget={{ $.Values.rollout.budget }}
        - --rollout-deadline={{ $.Values.rollout.deadline }}
        {{- /* An upgrade with --reuse-values has none. */}}
        {{- with $.Values.rollout.soak }}
        - --rollout-soak={{ . }}
        {{- end }}
        - --drift={{ $.Values.drift }}
        {{- /* An upgrade with --reuse-values has none, which is not false. */}}
        {{- if eq (toString $.Values.ownerOverrides) "false" }}
        - --no-owner-overrides
        {{- end }}
        {{- /* The default has no flag, so that an image of an earlier release still starts. */}}
        {{- if ne ($.Values.adopt | default "annotation") "annotation" }}
        - --adopt={{ $.Values.adopt }}
        {{- end }}
        {{- range $flag, $_ := $trust }}
        - --{{ $flag }}=/trust/{{ $flag }}
        {{- end }}
        - --log-format={{ $.Values.logFormat }}
        - --listen=:{{ $.Values.metrics.port }}
        {{- range $.Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        env:
        {{- if not (include "fnsmith.pod.setsCacheDir" $) }}
        - {name: FNSMITH_CACHE_DIR, value: /cache}
        {{- end }}
        {{- with $.Values.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: {{ $.Values.metrics.port }}}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          timeoutSeconds: 5
        resources: {{- toYaml $.Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: cache, mountPath: /cache}
        {{- if $trust }}
        - {name: trust, mountPath: /trust, readOnly: true}
        {{- end }}
        {{- with $.Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
      - {name: cache, emptyDir: {}}
      {{- if $trust }}
      - name: trust
        downwardAPI:
          items:
          {{- range $flag, $annotation := $trust }}
          - {path: {{ $flag }}, fieldRef: {fieldPath: "metadata.annotations['{{ $annotation }}']"}}
          {{- end }}
      {{- end }}
      {{- with $.Values.extraVolumes }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- toYaml $selector | nindent 12 }}
      {{- range $field, $value := $podFields }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ toYaml .fullName }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- toYaml $selector | nindent 4 }}
spec:
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
  - {name: metrics, port: {{ $.Values.metrics.port }}, targetPort: metrics}
{{- end }}
{{- end }}
