#!/usr/bin/env bash
# Lints all Python, and type-checks the SDK and the plugins that use it against bindings made from the WIT.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/target/python/bin:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

folders=(plugins/sdk-python host/cli/templates tests/plugins tests/e2e/pods/images)
ruff check --no-cache --target-version py311 "${folders[@]}"
ruff format --no-cache --target-version py311 --check "${folders[@]}"

componentize-py --wit-path wit --world configured-plugin bindings "$scratch/bindings"
# The SDK imports `app`, and both plugins have that name, so each needs a run of its own.
for plugin in host/cli/templates/python tests/plugins/conformance/python; do
  MYPYPATH=$scratch/bindings mypy --strict --python-version 3.11 --follow-imports silent \
    --cache-dir "$scratch/cache" plugins/sdk-python/fnsmith "$plugin/app.py"
done
