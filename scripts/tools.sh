#!/usr/bin/env bash
# Prints a folder that holds a Kubernetes control plane, installing one if it must.
# With a version, it is that version; without, one that is already there will do.
set -euo pipefail

tools=(etcd kube-apiserver kube-controller-manager kubectl)
version=${1:-}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/fnsmith

has_all() {
  for tool in "${tools[@]}"; do [ -x "$1/$tool" ] || return 1; done
}

if [ -z "$version" ]; then
  search=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH
  if paths=$(for tool in "${tools[@]}"; do PATH=$search type -P "$tool" || exit 1; done); then
    links=$cache/found-$(cksum <<<"$paths" | cut -d' ' -f1)
    mkdir -p "$links"
    has_all "$links" || while read -r path; do ln -sf "$path" "$links/"; done <<<"$paths"
    echo "$links"
    exit
  fi
  version=1.34.3
fi

prefix=$cache/kubernetes-$version
if ! has_all "$prefix/bin"; then
  "$(dirname "$0")/conda-install.sh" "$prefix" \
    "kubernetes-server=$version" "kubernetes-client=$version" etcd kubernetes-helm kustomize
fi
echo "$prefix/bin"
