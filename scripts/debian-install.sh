#!/usr/bin/env bash
# Installs the Debian package of each command that is not on PATH.
#
#   debian-install.sh COMMAND:PACKAGE...
set -euo pipefail

missing=()
for pair in "$@"; do
  type -P "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
((${#missing[@]})) || exit 0
if [ "$(id -u)" != 0 ] || ! type -P apt-get >/dev/null; then
  echo "The tests need these Debian packages, or their like: ${missing[*]}" >&2
  exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
