#!/usr/bin/env bash
# Lints all Python, and type-checks the plugin template against bindings made from the WIT.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/target/python/bin:$PATH
bindings=$(mktemp -d)
trap 'rm -rf "$bindings"' EXIT

ruff check --no-cache host/cli/templates tests/e2e/pods/images
ruff format --no-cache --check host/cli/templates/app.py tests/e2e/pods/images
componentize-py --wit-path wit --world plugin bindings "$bindings/made"
MYPYPATH=$bindings/made mypy --strict --follow-imports silent --cache-dir "$bindings/cache" host/cli/templates/app.py
