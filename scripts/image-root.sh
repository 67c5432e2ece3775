#!/usr/bin/env bash
# Lays out all that the image holds: the binary, its libraries and the root certificates.
#
#   image-root.sh BINARY DIR
set -euo pipefail
binary=$1 root=$2

install -D "$binary" "$root/usr/local/bin/fnsmith"
for library in $(ldd "$binary" | grep -o '/[^ ]*'); do install -D "$library" "$root$library"; done
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
