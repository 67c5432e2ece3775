{{- range .Values.functions }}
{{- $labels := merge (dict "faas_function" .name) .labels }}
{{- $annotations := merge (dict "prometheus.io.scrape" "false") .annotations }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
  namespace: openfaas-fn
  labels: {{- toYaml $labels | nindent 4 }}
  annotations:
    fnsmith.dev/container: {{ .name }}
    {{- toYaml $annotations | nindent 4 }}
spec:
  replicas: {{ index .labels "com.openfaas.scale.min" | default 1 }}
  revisionHistoryLimit: 5
  selector:
    matchLabels: {app: {{ .name }}, controller: {{ .name }}}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app: {{ .name }}
        controller: {{ .name }}
        {{- toYaml $labels | nindent 8 }}
      annotations: {{- toYaml $annotations | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: 32
      nodeSelector:
        {{- range .constraints }}
        {{- $parts := splitList "=" . }}
        {{ first $parts }}: {{ last $parts | quote }}
        {{- end }}
      containers:
      - name: {{ .name }}
        image: {{ .image | quote }}
        imagePullPolicy: Always
        ports: [{containerPort: 8080, protocol: TCP}]
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: false}
        env:
        {{- range $name, $value := .environment }}
        - {name: {{ $name }}, value: {{ quote $value }}}
        {{- end }}
        resources:
          limits: {{- toYaml .limits | nindent 12 }}
          requests: {{- toYaml .requests | nindent 12 }}
        {{- $path := index .annotations "com.openfaas.health.http.path" }}
        {{- range list "livenessProbe" "readinessProbe" }}
        {{ . }}:
          httpGet: {path: {{ $path }}, port: 8080}
          initialDelaySeconds: 2
          periodSeconds: 2
          timeoutSeconds: 1
          failureThreshold: 3
          successThreshold: 1
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .name }}
  namespace: openfaas-fn
  labels: {{- toYaml $labels | nindent 4 }}
  annotations: {{- toYaml $annotations | nindent 4 }}
spec:
  type: ClusterIP
  selector: {faas_function: {{ .name }}}
  ports: [{name: http, protocol: TCP, port: 8080, targetPort: 8080}]
{{- end }}
