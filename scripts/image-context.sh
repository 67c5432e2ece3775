#!/usr/bin/env bash
# Makes a build context for the Dockerfile's last stage, with a given binary in place of its first.
#
#   image-context.sh BINARY DIR
set -euo pipefail
binary=$1 context=$2
scripts=$(dirname "$(realpath "$0")")

"$scripts/image-root.sh" "$binary" "$context/image"
sed -n '/^FROM scratch/,$ { s/--from=build //; p }' "$scripts/../deploy/Dockerfile" >"$context/Dockerfile"
