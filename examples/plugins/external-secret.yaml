# Fills a Function's first Secret from the remote key in the annotation example.com/vault. As a prerequisite, it is
# written while the Function waits for that Secret. Needs --allow-kind external-secrets.io/ExternalSecret.
apiVersion: v1
kind: ConfigMap
metadata: {name: external-secret, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    match: {kinds: [openfaas.com/Function]}
    module: builtin:patch
    config:
      patches:
      - when: '"example.com/vault" in object.spec.?annotations.orValue({}) && size(object.spec.?secrets.orValue([])) > 0'
        add:
          apiVersion: external-secrets.io/v1
          kind: ExternalSecret
          metadata: {annotations: {fnsmith.dev/prerequisite: "true"}}
          spec:
            secretStoreRef: {kind: ClusterSecretStore, name: vault}
            target: {name: "${object.spec.secrets[0]}"}
            dataFrom:
            - extract:
                key: ${object.spec.annotations["example.com/vault"]}
