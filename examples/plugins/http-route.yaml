# Routes the hostname in the annotation example.com/host from the Gateway gateway/public to the Function's Service.
# Needs --allow-kind gateway.networking.k8s.io/HTTPRoute.
apiVersion: v1
kind: ConfigMap
metadata: {name: http-route, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    match: {kinds: [openfaas.com/Function]}
    module: builtin:patch
    config:
      patches:
      - target: {kind: Service}
        when: '"example.com/host" in object.spec.?annotations.orValue({})'
        add:
          apiVersion: gateway.networking.k8s.io/v1
          kind: HTTPRoute
          spec:
            parentRefs: [{name: public, namespace: gateway}]
            hostnames: ['${object.spec.annotations["example.com/host"]}']
            rules:
            - backendRefs: [{name: "${resource.metadata.name}", port: "${resource.spec.ports[0].port}"}]
