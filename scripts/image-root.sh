#!/usr/bin/env bash
# Lays out all that the image holds: the binary, its libraries, the root certificates, and the licence notices of each.
# It needs Debian or its like.
#
#   image-root.sh BINARY DIR
set -euo pipefail
binary=$1 root=$2
repository=$(dirname "$(realpath "$0")")/..
docs=$root/usr/share/doc

install -D "$binary" "$root/usr/local/bin/fnsmith"
install -D -m 644 "$repository/LICENSE" "$docs/fnsmith/LICENSE"
licenses=$("$repository/scripts/licenses.sh")
cp -r "$licenses" "$docs/fnsmith/licenses"

packages=(ca-certificates)
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
for library in $(ldd "$binary" | grep -o '/[^ ]*'); do
  install -D "$library" "$root$library"
  # A package may list it under /lib or under /usr/lib.
  owner=$(dpkg --search "*$(realpath "$library" | sed 's|^/usr||')" | grep -v '^diversion')
  packages+=("${owner%%:*}")
done
for package in "${packages[@]}"; do install -D -m 644 "/usr/share/doc/$package/copyright" "$docs/$package/copyright"; done
# Those files refer to these.
cp -rL /usr/share/common-licenses "$root/usr/share"
