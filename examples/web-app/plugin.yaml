# Renders the WebApp of crd.yaml. It gets the usual status, and every transform and policy.
apiVersion: v1
kind: ConfigMap
metadata: {name: web-app, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:script
    config:
      source: |
        export const role = "render";
        export const kinds = [{apiVersion: "example.com/v1", kind: "WebApp"}];

        export default function (step) {
          const {name} = step.function.metadata;
          const {image, port = 8080, replicas = 1} = step.function.spec;
          if (image.endsWith(":latest")) {
            return step.deny("the tag `latest` can change", {field: "spec.image", help: "pin a version"});
          }
          const labels = {"example.com/web-app": name};
          const container = {name: "app", image, ports: [{containerPort: port}], readinessProbe: {tcpSocket: {port}}};
          step.add({
            apiVersion: "apps/v1",
            kind: "Deployment",
            metadata: {name},
            spec: {replicas, selector: {matchLabels: labels}, template: {metadata: {labels}, spec: {containers: [container]}}},
          });
          step.add({
            apiVersion: "v1",
            kind: "Service",
            metadata: {name},
            spec: {selector: labels, ports: [{port: 80, targetPort: port}]},
          });
        }
