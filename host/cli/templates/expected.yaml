apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    fnsmith.dev/container: echo
    prometheus.io.scrape: "false"
  labels:
    faas_function: echo
  name: echo
  namespace: openfaas-fn
spec:
  replicas: 1
  revisionHistoryLimit: 5
  selector:
    matchLabels:
      app: echo
      controller: echo
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    type: RollingUpdate
  template:
    metadata:
      annotations:
        prometheus.io.scrape: "false"
      labels:
        app: echo
        controller: echo
        faas_function: echo
        team: platform
    spec:
      containers:
      - image: registry.example/echo:1.0
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 3
          httpGet:
            path: /_/health
            port: 8080
          initialDelaySeconds: 2
          periodSeconds: 2
          successThreshold: 1
          timeoutSeconds: 1
        name: echo
        ports:
        - containerPort: 8080
          protocol: TCP
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: /_/health
            port: 8080
          initialDelaySeconds: 2
          periodSeconds: 2
          successThreshold: 1
          timeoutSeconds: 1
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: false
      terminationGracePeriodSeconds: 32
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    prometheus.io.scrape: "false"
  labels:
    faas_function: echo
  name: echo
  namespace: openfaas-fn
spec:
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    faas_function: echo
  type: ClusterIP
