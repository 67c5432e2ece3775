#!/usr/bin/env bash
# Runs a command beside a throwaway one-node cluster with real pods, and ends the cluster afterwards.
#
#   node.sh COMMAND...
#
# The cluster has network, mount, pid and cgroup namespaces of its own, and no route out. The command joins
# its network, and finds it through FNSMITH_TEST_KUBECONFIG and FNSMITH_TEST_REGISTRY.
set -euo pipefail
scripts=$(dirname "$(realpath "$0")")

refuse() {
  echo "The test node $1. To use a throwaway cluster of your own instead, see docs/development.md." >&2
  exit 1
}
[ "$(id -u)" = 0 ] || refuse "needs root, to make namespaces and run containers"
[ -d /sys/fs/cgroup/memory ] || refuse "needs cgroup v1, and this machine has v2"

tools=$("$scripts/node/tools.sh")
state=$(mktemp -d -p /var/tmp fnsmith-node.XXXXXX)
groups=()

finish() {
  # The end of the first process of a pid namespace ends all the others.
  [ -z "${node:-}" ] || kill -KILL "$node" 2>/dev/null || true
  wait 2>/dev/null
  for group in "${groups[@]}"; do
    for _ in {1..100}; do
      find "$group" -depth -type d -delete 2>/dev/null && break
      sleep 0.3
    done
  done
  rm -rf "$state"
}
trap finish EXIT

# One cgroup below our own in each hierarchy, so that outer limits still hold.
while IFS=: read -r _ controller path; do
  [ -n "$controller" ] || continue
  parent=/sys/fs/cgroup/${controller#name=}${path%/}
  group=$parent/fnsmith-node-$$
  mkdir "$group"
  groups+=("$group")
  case ,$controller, in
    *,cpuset,*) for file in cpus mems; do cat "$parent/cpuset.$file" >"$group/cpuset.$file"; done ;;
    # By default the whole cluster would weigh as much as one process.
    *,cpu,*) echo 4096 >"$group/cpu.shares" ;;
  esac
done </proc/self/cgroup

mkfifo "$state/in" "$state/out"
(
  for group in "${groups[@]}"; do echo $BASHPID >"$group/cgroup.procs"; done
  exec unshare --net --mount --pid --uts --ipc --cgroup --fork --kill-child --mount-proc \
    "$scripts/node/boot.sh" "$tools" "$state"
) <"$state/in" >"$state/out" &
node=$!
# The node lives while this stays open, so it ends even if we are killed.
exec 3>"$state/in"
if ! read -r _ <"$state/out"; then
  tail -n 10 "$state"/log/*.log | cut -c -300 >&2
  exit 1
fi

export FNSMITH_TEST_KUBECONFIG=$state/kubeconfig FNSMITH_TEST_REGISTRY=127.0.0.1:5000
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
nsenter --target "$node" --net "$@" 3>&-
