#!/usr/bin/env bash
# Runs a command beside a throwaway kind cluster that suits the pod tests, and deletes the cluster afterwards.
#
#   kind.sh COMMAND...
set -euo pipefail
scripts=$(dirname "$(realpath "$0")")
name=fnsmith-test-$$
state=$(mktemp -d)
kind=("$scripts/with-tool.sh" kind)

finish() {
  docker rm --force "$name-open" "$name-private" >/dev/null 2>&1 || true
  "${kind[@]}" delete cluster --name "$name" --kubeconfig "$state/kubeconfig" || true
  docker volume rm --force "$name" >/dev/null || true
  rm -rf "$state"
}
trap finish EXIT

"$scripts/debian-install.sh" htpasswd:apache2-utils
htpasswd -Bbn tester secret >"$state/htpasswd"
for pair in registry.test=open private.test=private; do
  mkdir -p "$state/hosts/${pair%=*}"
  url=http://$name-${pair#*=}:5000
  printf 'server = "%s"\n[host."%s"]\n' "$url" "$url" >"$state/hosts/${pair%=*}/hosts.toml"
done

"${kind[@]}" create cluster --name "$name" --kubeconfig "$state/kubeconfig" --wait 3m --config - <<END
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
containerdConfigPatches:
- |-
  [plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "/etc/containerd/certs.d"
nodes:
- role: control-plane
  extraMounts: [{hostPath: "$state/hosts", containerPath: /etc/containerd/certs.d, readOnly: true}]
END

# Two registries on one store: one is open, and one wants a password.
registry=(docker run --detach --network kind --volume "$name:/var/lib/registry")
"${registry[@]}" --name "$name-open" --publish 127.0.0.1::5000 registry:2 >/dev/null
"${registry[@]}" --name "$name-private" --volume "$state/htpasswd:/htpasswd:ro" --env REGISTRY_AUTH=htpasswd \
  --env REGISTRY_AUTH_HTPASSWD_REALM=test --env REGISTRY_AUTH_HTPASSWD_PATH=/htpasswd registry:2 >/dev/null

FNSMITH_TEST_KUBECONFIG=$state/kubeconfig FNSMITH_TEST_REGISTRY=$(docker port "$name-open" 5000) "$@"
