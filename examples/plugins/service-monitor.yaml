# Has Prometheus scrape the path in the annotation example.com/metrics. A cluster without the CRD gives only a warning.
# Needs --allow-kind monitoring.coreos.com/ServiceMonitor.
apiVersion: v1
kind: ConfigMap
metadata: {name: service-monitor, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    match: {kinds: [openfaas.com/Function]}
    module: builtin:patch
    config:
      patches:
      - target: {kind: Service}
        when: '"example.com/metrics" in object.spec.?annotations.orValue({})'
        add:
          apiVersion: monitoring.coreos.com/v1
          kind: ServiceMonitor
          metadata: {annotations: {fnsmith.dev/optional: "true"}}
          spec:
            selector: {matchLabels: {faas_function: "${object.spec.name}"}}
            endpoints:
            - port: http
              path: ${object.spec.annotations["example.com/metrics"]}
