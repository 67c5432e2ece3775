#!/usr/bin/env bash
# Runs the tests on real pods: on the cluster that FNSMITH_TEST_KUBECONFIG names, or else on a node of its own.
#
#   test-pods.sh [TEST_NAME...]
set -euo pipefail
cd "$(dirname "$0")/.."
if [ "$(id -u)" != 0 ]; then
  echo "The pod tests need root, to build images and run a node. Try: sudo -E env \"PATH=\$PATH\" make test-pods" >&2
  exit 1
fi
if [ -n "${FNSMITH_TEST_KUBECONFIG:-}" ] && [ -z "${FNSMITH_TEST_REGISTRY:-}" ]; then
  echo "FNSMITH_TEST_KUBECONFIG needs FNSMITH_TEST_REGISTRY, the address to push images to; see docs/development.md." >&2
  exit 1
fi

# The node has no route out, so all that must be fetched comes first. Pulsar comes meanwhile.
scripts/pulsar/jars.sh >/dev/null &
trap wait EXIT
scripts/test-tools.sh
# The release is named, since an older Helm on PATH would not read a Function's status.
PATH=$(scripts/tools.sh 1.34.3):$PATH
scripts/debian-install.sh busybox:busybox-static ip:iproute2
export FNSMITH_TEST_PYTHON=${XDG_CACHE_HOME:-$HOME/.cache}/fnsmith/python-3.8
[ -x "$FNSMITH_TEST_PYTHON/bin/pip" ] || scripts/conda-install.sh "$FNSMITH_TEST_PYTHON" python=3.8 pip
# With --workspace, this shares its build with `make test`.
test=(cargo test --locked --workspace --test pods)
"${test[@]}" --no-run
FNSMITH_TEST_PULSAR=$(scripts/pulsar/jars.sh)
export FNSMITH_TEST_PULSAR

# The kubelet backs off for minutes, and the node shares its cores with the tests.
export FNSMITH_TEST_PATIENCE=${FNSMITH_TEST_PATIENCE:-240}
# The tests mostly wait, so more of them run at once than there are cores.
test+=(--offline -- --test-threads 4 "$@")
if [ -n "${FNSMITH_TEST_KUBECONFIG:-}" ]; then
  exec scripts/with-java.sh "${test[@]}"
fi
exec scripts/with-java.sh scripts/node.sh "${test[@]}"
