# A standalone Pulsar, and the ConfigMaps by which the parts of the mesh find it.
apiVersion: v1
kind: Pod
metadata:
  name: pulsar
  labels: {app: pulsar}
spec:
  terminationGracePeriodSeconds: 0
  containers:
    - name: pulsar
      image: registry.test/java-runner:1
      command: [/pulsar/bin/standalone, --advertised-address, $(POD_IP)]
      env:
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
      resources:
        requests: {cpu: 100m}
      # The broker listens before it has made its default namespace.
      readinessProbe:
        httpGet: {path: /admin/v2/namespaces/public/default, port: 8080}
        periodSeconds: 2
        timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata:
  name: pulsar
spec:
  selector: {app: pulsar}
  ports:
    - {name: web, port: 8080}
    - {name: broker, port: 6650}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pulsar
data:
  webServiceURL: http://pulsar:8080
  brokerServiceURL: pulsar://pulsar:6650
---
# A part with this one can get its package only through `pulsarPackageService`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: messages-only
data:
  brokerServiceURL: pulsar://pulsar:6650
