#!/usr/bin/env bash
# Runs a throwaway control plane on loopback, until its stdin closes. There is no kubelet.
#
#   control-plane.sh TOOLS DIR [MANIFEST]
#
# DIR must exist. It writes DIR/kubeconfig and DIR/audit.log, prints "ready", and removes DIR at the end.
# MANIFEST is applied before the controllers start, so that the garbage collector knows its CRDs.
# Each of these lines on stdin is answered with "ready":
#   restart   restarts the API server
#   backup    copies etcd's data
#   restore   starts etcd and the API server again on that copy
set -euo pipefail
tools=$1 dir=$2 manifest=${3:-}
export KUBECONFIG=$dir/kubeconfig

finish() {
  # shellcheck disable=SC2046
  kill -KILL $(jobs -p) 2>/dev/null || true
  wait 2>/dev/null
  rm -rf "$dir"
}
trap finish EXIT

# Three free ports in a row, below the range that the kernel hands out.
is_taken() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }
port=$((10000 + RANDOM % 7000 * 3))
while is_taken $port || is_taken $((port + 1)) || is_taken $((port + 2)); do port=$((port + 3)); done

umask 077
"$(dirname "$0")/admin-credentials.sh" "$dir" "127.0.0.1:$port"
cat >"$dir/audit.yaml" <<EOF
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: None, users: ["system:apiserver"]}, {level: Metadata}]
EOF

etcd=http://127.0.0.1:$((port + 1)) peer=http://127.0.0.1:$((port + 2))
start_etcd() {
  "$tools/etcd" --data-dir "$dir/etcd" --unsafe-no-fsync --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" \
    >>"$dir/etcd.log" 2>&1 </dev/null &
  store=$!
}
start_etcd

read -ra extra_flags <<<"${APISERVER_FLAGS:-}"
start_server() {
  "$tools/kube-apiserver" --etcd-servers "$etcd" --cert-dir "$dir/certs" --secure-port "$port" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --service-cluster-ip-range 10.96.0.0/16 --token-auth-file "$dir/tokens.csv" --authorization-mode RBAC \
    --service-account-key-file "$dir/accounts.key" --service-account-signing-key-file "$dir/accounts.key" \
    --service-account-issuer https://kubernetes.default.svc \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement \
    --audit-policy-file "$dir/audit.yaml" --audit-log-path "$dir/audit.log" --audit-log-maxsize 10000 \
    "${extra_flags[@]}" >>"$dir/apiserver.log" 2>&1 </dev/null &
  server=$!
  local deadline=$((SECONDS + 120))
  until "$tools/kubectl" get --raw /readyz >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "$server" 2>/dev/null; then
      tail "$dir/etcd.log" "$dir/apiserver.log" >&2
      exit 1
    fi
    sleep 0.3
  done
}
start_server

if [ -n "$manifest" ]; then
  "$tools/kubectl" apply --server-side -f "$manifest" >/dev/null
  # The wait fails at once for a CRD that has no conditions yet.
  tries=0
  until "$tools/kubectl" wait --for condition=Established crd --all >/dev/null; do
    ((++tries < 5))
    sleep 1
  done
fi
if [ -z "${NO_CONTROLLERS:-}" ]; then
  "$tools/kube-controller-manager" --kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false --kube-api-qps 200 \
    --controllers deployment,replicaset,statefulset,garbagecollector,namespace,serviceaccount,resourcequota \
    >"$dir/controllers.log" 2>&1 </dev/null &
fi

stop() {
  kill -KILL "$@"
  wait "$@" 2>/dev/null || true
}

echo ready
while read -r order; do
  case $order in
  backup)
    kill -STOP "$store"
    cp -aT "$dir/etcd" "$dir/backup"
    kill -CONT "$store"
    ;;
  restore)
    stop "$server" "$store"
    rm -rf "$dir/etcd"
    cp -a "$dir/backup" "$dir/etcd"
    start_etcd
    start_server
    ;;
  *)
    stop "$server"
    start_server
    ;;
  esac
  echo ready
done
