#!/usr/bin/env bash
# Packs a binary with the chart, manifests, completions, docs and licence notices, and prints the tarball's path.
#
#   dist.sh BINARY DIR
set -euo pipefail
binary=$(realpath "$1") out=$(realpath -m "$2")
cd "$(dirname "$0")/.."
name=$("$binary" --version | tr ' ' -)-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$out" "$stage/$name"/{completions,deploy}
cp "$binary" "$stage/$name/fnsmith"
cp -r CONTRIBUTING.md LICENSE README.md docs examples "$stage/$name"
cp -r deploy/chart deploy/manifests "$stage/$name/deploy"
licenses=$(scripts/licenses.sh)
cp -r "$licenses" "$stage/$name/licenses"
for pair in bash:fnsmith.bash zsh:_fnsmith fish:fnsmith.fish; do
  "$binary" completions "${pair%:*}" >"$stage/$name/completions/${pair#*:}"
done
tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
echo "$out/$name.tar.gz"
