#!/usr/bin/env bash
# Runs a program from PATH, or else installs the conda-forge package of its name and runs that.
#
#   with-tool.sh PROGRAM [ARGUMENT...]
set -euo pipefail
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/fnsmith/$1
PATH=$PATH:$prefix/bin

type -P "$1" >/dev/null || "$(dirname "$0")/conda-install.sh" "$prefix" "$1"
exec "$@"
