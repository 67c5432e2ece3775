#!/usr/bin/env bash
# Prints the chart, with its default values, as plain manifests.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$(scripts/tools.sh):$PATH

cat <<END
# Made from deploy/chart by \`make manifests\`.
apiVersion: v1
kind: Namespace
metadata:
  name: fnsmith
END
# Blank lines differ between releases of Helm.
helm template fnsmith deploy/chart --namespace fnsmith --kube-version 1.34.0 | grep -v -e '^# Source:' -e '^ *$'
