#!/usr/bin/env bash
# Installs what the tests run against, so that they do not race to do it.
set -euo pipefail
cd "$(dirname "$0")"
./tools.sh >/dev/null
./tools.sh 1.29.4 >/dev/null

python=../target/python
if [ ! -x $python/bin/componentize-py ]; then
  python3 -m venv $python
  $python/bin/pip install --quiet ruff mypy -r ../host/cli/templates/requirements.txt
fi

# Commands, and the Debian packages that have them.
missing=()
for pair in docker-registry:docker-registry htpasswd:apache2-utils promtool:prometheus buildah:buildah curl:curl unzip:unzip; do
  type -P "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if ((${#missing[@]})); then
  if [ "$(id -u)" != 0 ] || ! type -P apt-get >/dev/null; then
    echo "The tests need these Debian packages, or their like: ${missing[*]}" >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
fi
