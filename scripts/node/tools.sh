#!/usr/bin/env bash
# Prints a folder that holds the programs of a node, fetching them if it must. It installs and starts nothing.
set -euo pipefail
scripts=$(dirname "$(realpath "$0")")/..
tools=${XDG_CACHE_HOME:-$HOME/.cache}/fnsmith/node-1.34.3

fetch() {
  rm -rf "$tools"
  mkdir -p "$tools"/{bin,packages}
  "$scripts/conda-install.sh" "$tools/conda" kubernetes-{server,node,client}=1.34.3 etcd coredns

  # conda-forge has no containerd. Debian's packages are only unpacked, so that no service starts.
  cd "$tools/packages"
  apt-get update -qq
  apt-get download -qq containerd runc docker-registry containernetworking-plugins \
    iptables libip4tc2 libip6tc2 libxtables12 libnftnl11 libnfnetlink0 libnetfilter-conntrack3
  for package in *.deb; do dpkg -x "$package" "$tools/debian"; done

  local libraries
  libraries=$(echo "$tools"/debian/usr/lib/*-linux-gnu)
  for name in {iptables,ip6tables}{,-save,-restore}; do
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" XTABLES_LIBDIR="%s/xtables" exec "%s" %s "$@"\n' \
      "$libraries" "$libraries" "$tools/debian/usr/sbin/xtables-nft-multi" "$name" >"$tools/bin/$name"
    chmod +x "$tools/bin/$name"
  done
  touch "$tools/complete"
}

[ -e "$tools/complete" ] || fetch >&2
echo "$tools"
