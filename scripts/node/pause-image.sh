#!/usr/bin/env bash
# Pushes the image that holds each pod's namespaces open, since the test node can pull no public one.
#
#   pause-image.sh REGISTRY
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
buildah=(buildah --storage-driver vfs --root "$work/store" --runroot "$work/run")

mkdir "$work/context"
printf '#include <unistd.h>\nint main(void) { for (;;) pause(); }\n' | cc -static -x c -o "$work/context/pause" -
printf 'FROM scratch\nCOPY pause /\nUSER 65535\nENTRYPOINT ["/pause"]\n' >"$work/context/Containerfile"
"${buildah[@]}" build --isolation chroot --quiet --tag localhost/pause "$work/context"
"${buildah[@]}" push --quiet --tls-verify=false localhost/pause "$1/pause:1"
