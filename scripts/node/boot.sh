#!/usr/bin/env bash
# The first process of the test node, which node.sh starts in new namespaces. It starts the cluster's
# programs, prints "ready", and runs until its stdin closes.
#
#   boot.sh TOOLS STATE
set -euo pipefail
# Anywhere else, the mounts below would be the machine's own.
[ $$ = 1 ] || exit 1
scripts=$(dirname "$(realpath "$0")")/..
tools=$1 state=$2 address=10.244.0.1
export KUBECONFIG=$state/kubeconfig HOME=$state TMPDIR=$state/tmp
export PATH=$tools/bin:$tools/conda/bin:$tools/debian/usr/bin:$tools/debian/usr/sbin:$PATH
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

start() {
  local name=$1
  shift
  "$@" >"$state/log/$name.log" 2>&1 </dev/null &
}

await() {
  local deadline=$((SECONDS + 180))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "The test node did not start; this still fails: $*" >&2
      exit 1
    fi
    sleep 0.3
  done
}

# Afterwards only the state folder is writable. unshare has made every mount private, so none of this leaks.
isolate_files() {
  mkdir "$state"/{log,tmp,var-lib,var-log,cni}
  # First, and with -n, since mount itself writes to /run.
  mount -n -t tmpfs tmpfs /run
  mount --bind "$state" "$state"
  mount --bind "$state/var-lib" /var/lib
  mount --bind "$state/var-log" /var/log
  mount -o remount,bind,ro /
  mount -t sysfs -o ro sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ controller _; do
    [ -n "$controller" ] || continue
    mkdir "/sys/fs/cgroup/${controller#name=}"
    mount -t cgroup -o "${controller/name=/none,name=}" cgroup "/sys/fs/cgroup/${controller#name=}"
  done </proc/self/cgroup
  mount --bind /proc/sys /proc/sys
  # This part belongs to our network namespace, and CNI and kube-proxy write to it.
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
  mount --make-rshared /
  mount --make-rprivate /proc
  cd "$state"
}

# There is no default route.
make_network() {
  hostname node
  ip link set lo up
  ip link add cni0 address 02:00:00:00:00:01 type bridge
  ip addr add $address/24 dev cni0
  ip link set cni0 up
  ip route add 10.96.0.0/16 dev cni0
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables
  echo "nameserver $address" >resolv.conf
  mount --bind resolv.conf /etc/resolv.conf
  cat >cni/10-node.conflist <<END
{"cniVersion": "1.0.0", "name": "node", "plugins": [{"type": "bridge", "bridge": "cni0", "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "gateway": "$address", "routes": [{"dst": "10.96.0.0/16", "gw": "$address"}]}}]}
END
}

start_api_server() {
  "$scripts/admin-credentials.sh" "$state" $address:6443
  start etcd etcd --data-dir etcd --unsafe-no-fsync --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
  start apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --advertise-address $address \
    --service-cluster-ip-range 10.96.0.0/16 --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
    --service-account-issuer https://kubernetes.default.svc --kubelet-preferred-address-types InternalIP \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement
}

# Two registries on one store: registry.test is open, and private.test wants a password.
start_registries() {
  htpasswd -Bbn tester secret >users
  local store="version: 0.1, storage: {filesystem: {rootdirectory: $state/registry}}"
  echo "{$store, http: {addr: '127.0.0.1:5000'}}" >open.yaml
  echo "{$store, http: {addr: '127.0.0.1:5001'}, auth: {htpasswd: {realm: test, path: $state/users}}}" >private.yaml
  start open-registry docker-registry serve open.yaml
  start private-registry docker-registry serve private.yaml
  for pair in registry.test=5000 private.test=5001; do
    mkdir -p "hosts/${pair%=*}"
    local url=http://127.0.0.1:${pair#*=}
    printf 'server = "%s"\n[host."%s"]\n' "$url" "$url" >"hosts/${pair%=*}/hosts.toml"
  done
  await curl --fail http://127.0.0.1:5000/v2/
}

start_runtime() {
  cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.zfs",
  "io.containerd.snapshotter.v1.btrfs", "io.containerd.snapshotter.v1.devmapper"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.test/pause:1"
restrict_oom_score_adj = true # A lower score needs CAP_SYS_RESOURCE, which root may lack.
disable_apparmor = true
cni = {bin_dir = "$tools/debian/usr/lib/cni", conf_dir = "$state/cni"}
registry = {config_path = "$state/hosts"}
END
  start containerd containerd --config containerd.toml
  "$scripts/node/pause-image.sh" 127.0.0.1:5000 >log/pause.log 2>&1
}

start_kubelet() {
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 1024
volumePluginDir: /var/lib/kubelet/volume-plugins
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
registryPullQPS: 0
clusterDNS: [$address]
clusterDomain: cluster.local
resolvConf: ""
END
  # The kubelet exits unless six machine-wide sysctls read as it likes. It gets plain files in their place.
  cat >kubelet.sh <<'END'
mount -o remount,bind,ro /proc/sys/net
for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp)
  echo "${pair#*=}" >"$file"
  mount --bind -o ro "$file" "/proc/sys/${pair%=*}"
done
exec kubelet "$@"
END
  start kubelet unshare --mount --propagation unchanged \
    bash -e kubelet.sh --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip $address
}

start_controllers() {
  local common=(--kubeconfig "$KUBECONFIG" --secure-port 0 --leader-elect=false)
  start controllers kube-controller-manager "${common[@]}" --root-ca-file certs/apiserver.crt \
    --service-account-private-key-file accounts.key --flex-volume-plugin-dir /var/lib/flex
  start scheduler kube-scheduler "${common[@]}"
}

start_services() {
  printf '.:53 {\n bind %s\n kubernetes cluster.local {\n  kubeconfig %s local\n }\n}\n' $address "$KUBECONFIG" >Corefile
  start dns coredns -conf Corefile
  start proxy kube-proxy --kubeconfig "$KUBECONFIG" --proxy-mode iptables --cluster-cidr 10.244.0.0/24 --oom-score-adj 0 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}

isolate_files
make_network
start_api_server
start_registries
start_runtime
await kubectl get --raw /readyz
start_controllers
start_kubelet
await kubectl wait --for condition=Ready node/node
start_services
await kubectl get serviceaccount default
await curl --fail --max-time 1 --cacert certs/apiserver.crt https://10.96.0.1/readyz

echo ready
while read -r _; do :; done
