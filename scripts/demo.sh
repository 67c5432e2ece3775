#!/usr/bin/env bash
# Shows the operator at work on a throwaway control plane.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$(scripts/tools.sh)
dir=$(mktemp -d)
export PATH=${CARGO_TARGET_DIR:-$PWD/target}/debug:$tools:$PATH KUBECONFIG=$dir/cluster/kubeconfig

finish() {
  [ -z "${operator:-}" ] || { kill "$operator" && wait "$operator"; } || true
  exec 3>&-
  wait
  rm -rf "$dir"
}
trap finish EXIT
say() { printf '\n== %s\n' "$*"; }
show() { printf '$ %s\n' "$*" && "$@"; }
await() { kubectl wait --timeout 120s "$@" >/dev/null; }

say "Starting a control plane on loopback. It has no kubelet, so pods stay Pending and no Function becomes Ready."
mkdir "$dir/cluster"
mkfifo "$dir/in" "$dir/out"
fnsmith crds >"$dir/crds.yaml"
scripts/control-plane.sh "$tools" "$dir/cluster" "$dir/crds.yaml" <"$dir/in" >"$dir/out" &
exec 3>"$dir/in"
read -r _ <"$dir/out"
for namespace in fnsmith openfaas-fn; do kubectl create namespace $namespace >/dev/null; done
kubectl config set-context --current --namespace openfaas-fn >/dev/null
fnsmith operator >"$dir/operator.log" 2>&1 3>&- &
operator=$!

say "A Function becomes a Deployment and a Service."
show kubectl apply -f examples/function.yaml
await --for condition=Reconciling functions.openfaas.com/echo
show kubectl get functions.openfaas.com,deployments,services

say "A plugin ConfigMap changes every Function, with no restart of the operator."
show kubectl apply -f examples/plugins/tolerations.yaml
await --for 'jsonpath={.spec.template.spec.tolerations[0].key}=spot' deployment/echo
show kubectl get deployment echo -o 'jsonpath={.spec.template.spec.tolerations}{"\n"}'

say "Somebody breaks the Deployment by hand, and fnsmith repairs it."
image=$(kubectl get functions.openfaas.com echo -o 'jsonpath={.spec.image}')
show kubectl set image deployment/echo echo=registry.example/broken:0
await --for "jsonpath={.spec.template.spec.containers[0].image}=$image" deployment/echo
show kubectl get deployment echo -o 'jsonpath={.spec.template.spec.containers[0].image}{"\n"}'
sleep 1
show kubectl events --for functions.openfaas.com/echo

say "Deleting the Function removes its children."
show kubectl delete functions.openfaas.com echo
await --for delete deployment/echo service/echo
show kubectl get deployments,services
say "Done; cleaning up."
