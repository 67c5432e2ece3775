#!/usr/bin/env bash
# Installs packages from conda-forge into a folder of their own, in place of what was there.
#
#   conda-install.sh PREFIX PACKAGE...
set -euo pipefail
prefix=$1
shift

if ! conda=$(type -P micromamba || type -P mamba || type -P conda); then
  echo "These are needed: $*." >&2
  echo "Install micromamba, mamba or conda to have them fetched, or see docs/development.md." >&2
  exit 1
fi
echo "Installing $* from conda-forge into $prefix" >&2
rm -rf "$prefix"
"$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
