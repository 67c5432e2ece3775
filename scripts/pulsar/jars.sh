#!/usr/bin/env bash
# Prints a folder that holds Pulsar's jars as its distribution lays them out, fetching them if it must.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# pom.xml has it too.
version=4.0.8
pulsar=${XDG_CACHE_HOME:-$HOME/.cache}/fnsmith/pulsar-$version

maven() {
  "$here/../with-java.sh" mvn --batch-mode --quiet --settings "$here/settings.xml" "$@"
}

fetch() {
  echo "Fetching Pulsar $version with Maven into $pulsar"
  rm -rf "$pulsar"
  mkdir -p "$pulsar"/{instances,lib,work}
  cp "$here/pom.xml" "$pulsar/work"
  cd "$pulsar/work"

  maven dependency:copy-dependencies -DincludeScope=runtime -DoutputDirectory=jars -Dmdep.useRepositoryLayout
  # The distribution names its jars GROUP-ARTIFACT-VERSION.jar, and start commands look for them by that name.
  find jars -name '*.jar' -printf '%P\n' | while read -r jar; do
    group=${jar%/*/*/*}
    mv "jars/$jar" "$pulsar/lib/${group//\//.}-${jar##*/}"
  done

  maven dependency:copy -Dartifact=org.apache.pulsar:pulsar-functions-runtime-all:$version -DoutputDirectory=.
  mv pulsar-functions-runtime-all-$version.jar "$pulsar/instances/java-instance.jar"
  rm -rf "$pulsar/work"
  touch "$pulsar/complete"
}

# .ci/run starts this early, so another run may be at it.
mkdir -p "${pulsar%/*}"
exec 3>"$pulsar.lock"
flock 3
[ -e "$pulsar/complete" ] || fetch >&2
echo "$pulsar"
