#!/usr/bin/env bash
# Checks all Java with the compiler's warnings, and with Checkstyle's rules for Google's style.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
sources=(tests/e2e/pods/java/parts/*.java)

pulsar=$(scripts/pulsar/jars.sh)
scripts/with-java.sh javac --release 17 -proc:none -Xlint:all -Werror \
  -cp "$pulsar/instances/java-instance.jar" -d "$scratch" "${sources[@]}"

scripts/debian-install.sh checkstyle:checkstyle
# Those rules only warn, so the exit code says nothing of them.
checkstyle -c /google_checks.xml -o "$scratch/findings" "${sources[@]}"
if grep '^\[' "$scratch/findings" >&2; then exit 1; fi
