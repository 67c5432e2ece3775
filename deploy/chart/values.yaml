# false renders nothing. It has no default, which would overrule the tags and further conditions of a parent chart.
# enabled: true
# What objects are named after, in place of the release. Set it in a parent chart whose own objects have that name.
fullnameOverride: ""
# Take global.imageRegistry and global.imagePullSecrets from a parent chart. Otherwise all globals are ignored.
useGlobals: false

image:
  # No image is published. Build one with deploy/Dockerfile, push it, and name it here.
  repository: fnsmith
  # The chart's appVersion, if this and the digest are empty.
  tag: ""
  # sha256: and 64 hex digits. It decides what is pulled, whatever the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Of each shard. One leads, and the others stand by.
replicas: 2
serviceAccount:
  # With false, make the account yourself in the release's namespace. It still gets the chart's Roles.
  create: true
  name: fnsmith
  # Only for an account that the chart makes.
  annotations: {}

watchNamespaces: [openfaas-fn]
# Serve all namespaces, with a ClusterRole.
clusterWide: false
# Make the namespaces that get a Role, if they are missing. They are never deleted.
createNamespaces: true

# Any of openfaas, kubeless and function-mesh.
kinds: [openfaas]
# Install those kinds' CRDs, if they are missing. They are never deleted.
installCRDs: true
profilesNamespace: openfaas
# Where Function Mesh's global BackendConfig is. If empty, none is read.
backendConfigNamespace: default
# Kinds that a plugin of your own renders: {group: example.com, kind: Greeter, resource: greeters}
customKinds: []
# Further kinds that plugins may make: {group: networking.k8s.io, kind: Ingress, resource: ingresses}
allowedKinds: []

# Read Secrets where Functions run, for their type, key names and revision.
secretAccess: true
# Read the Namespaces that are served, for namespaceObject and namespaceSelector. It takes a ClusterRole.
namespaceAccess: true
# Secrets in the release's namespace that plugins name as `pullSecret`.
pluginPullSecrets: []
# A cosign public key in PEM, or several. With one, only built-ins and OCI modules that it has signed run.
trustedKey: ""
# CA certificates in PEM, for plugins' registries that the image's own do not vouch for.
registryCA: ""
# Further RBAC rules where Functions run, as for a plugin's lookups.
extraRules: []
# Further RBAC rules in all namespaces, as for lookups in another namespace or of a cluster-scoped kind.
extraClusterRules: []

# Config-only plugins: each name with its plugin.yaml, as a map or as text.
plugins: {}

# repair or report.
drift: repair
# Let a Function's owner stop its repair, with fnsmith.dev/suspend and fnsmith.dev/drift.
ownerOverrides: true
# Who may give an object that has no owner to a Function: annotation, consent or never.
adopt: annotation
# Who gets the reader role, which `fnsmith diff` and `doctor` need: {kind: Group, name: developers}. It reveals every
# plugin, and what is rendered for every Function.
readers: []
rollout:
  staging: true
  # Functions that may be updated and not yet healthy: a share, or a count.
  budget: 10%
  deadline: 5m
  # How long a canary must stay healthy, unless its probes need longer to fail.
  soak: 30s
  # The order in which Functions get a change: {name: prod, namespaces: [prod], after: 1h}. See docs/stages.md.
  stages: []

# One operator for each entry: {name: batch, selector: tier=batch, watchNamespaces: [jobs]}
shards: []

# human or json.
logFormat: json
extraArgs: []
# Further variables, as in a container's env: {name: RUST_LOG, value: debug}. FNSMITH_CACHE_DIR replaces the chart's.
extraEnv: []
# Further volumes, as in a pod. The names cache and trust are the chart's own.
extraVolumes: []
# Where those are mounted: {name: modules, mountPath: /modules}. /cache and /trust are the chart's own.
extraVolumeMounts: []

metrics:
  port: 8080
  serviceMonitor: {enabled: false, labels: {}}
  prometheusRule: {enabled: false, labels: {}}

resources:
  requests: {cpu: 100m, memory: 128Mi}
  # Compiling a large plugin, such as one in Python, takes most of this.
  limits: {memory: 1Gi}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
