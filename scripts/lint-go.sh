#!/usr/bin/env bash
# Checks all Go with gofmt and go vet, natively and for WebAssembly. go vet checks the types too.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

unformatted=$(gofmt -l plugins/sdk-go host/cli/templates tests/plugins)
[ -z "$unformatted" ] || { echo "Run gofmt -w on: $unformatted" >&2; exit 1; }

# These have no module of their own.
cp -r host/cli/templates/go "$scratch/template"
cp -r tests/plugins/conformance/go "$scratch/conformance"
ln -s "$repository/plugins/sdk-go" "$scratch/fnsmith"
cp host/cli/templates/go/go.mod.in "$scratch/go.mod"

for module in plugins/sdk-go tests/plugins/typed-go "$scratch"; do
  go -C "$module" vet ./...
  GOOS=wasip1 GOARCH=wasm go -C "$module" vet ./...
done
