#!/usr/bin/env bash
# Installs what the tests run against, so that they do not race to do it.
set -euo pipefail
cd "$(dirname "$0")"
./tools.sh >/dev/null
./tools.sh 1.29.4 >/dev/null
./licenses.sh >/dev/null
./with-tool.sh cosign version >/dev/null

python=../target/python
if [ ! -x $python/bin/componentize-py ]; then
  python3 -m venv $python
  $python/bin/pip install --quiet ruff mypy -r ../host/cli/templates/python/requirements.txt
fi

./debian-install.sh docker-registry:docker-registry htpasswd:apache2-utils promtool:prometheus buildah:buildah curl:curl unzip:unzip \
  lua5.1:lua5.1
