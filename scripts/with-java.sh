#!/usr/bin/env bash
# Runs a command with Maven and a JDK that Pulsar supports on PATH. If either is missing, both come from conda-forge.
#
#   with-java.sh COMMAND...
set -euo pipefail
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/fnsmith/java-17

has_java() {
  type -P javac jlink mvn >/dev/null && [[ $(javac -version 2>/dev/null) =~ ^javac\ (17|21) ]]
}

if ! has_java; then
  mkdir -p "${prefix%/*}"
  # .ci/run fetches Pulsar in the background, so another run may be installing them.
  (
    flock 3
    [ -x "$prefix/bin/mvn" ] || "$(dirname "$0")/conda-install.sh" "$prefix" openjdk=17 maven
  ) 3>"$prefix.lock"
  export JAVA_HOME=$prefix/lib/jvm
  PATH=$JAVA_HOME/bin:$prefix/bin:$PATH
fi
exec "$@"
