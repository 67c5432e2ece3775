# Gives each container the defaults in its namespace's ConfigMap team-defaults, unless it has its own.
apiVersion: v1
kind: ConfigMap
metadata: {name: team-defaults, namespace: fnsmith, labels: {fnsmith.dev/plugin: "true"}}
data:
  plugin.yaml: |
    module: builtin:patch
    lookups: [{apiVersion: v1, kind: ConfigMap}]
    config:
      variables:
      - {name: team, expression: 'lookup("v1", "ConfigMap", "team-defaults").data'}
      patches:
      - ifAbsent: true
        containers:
          resources:
            requests: {cpu: "${variables.team.cpu}"}
            limits: {memory: '${variables.team.memory.orValue("128Mi")}'}
