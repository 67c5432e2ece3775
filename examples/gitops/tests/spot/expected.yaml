apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    fnsmith.dev/container: sample
    prometheus.io.scrape: "false"
  labels:
    faas_function: sample
  name: sample
  namespace: openfaas-fn
spec:
  replicas: 1
  revisionHistoryLimit: 5
  selector:
    matchLabels:
      app: sample
      controller: sample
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
        app: sample
        controller: sample
        faas_function: sample
    spec:
      containers:
      - image: registry.example/demo/sample:1.0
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
        name: sample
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
      tolerations:
      - effect: NoSchedule
        key: spot
        operator: Exists
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    prometheus.io.scrape: "false"
  labels:
    faas_function: sample
  name: sample
  namespace: openfaas-fn
spec:
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    faas_function: sample
  type: ClusterIP
