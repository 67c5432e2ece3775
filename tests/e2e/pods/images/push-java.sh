#!/usr/bin/env bash
# Builds and pushes java-runner:1, which is laid out like Function Mesh's Java runner. It can run a broker too, and
# holds the classes of ../java as /opt/parts.jar, on no class path. It needs a JDK on PATH.
#
#   push-java.sh REGISTRY PULSAR_JARS
set -euo pipefail
registry=$1 pulsar=$2
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
buildah=(buildah --storage-driver vfs --root "$work/store" --runroot "$work/run")

add_system() {
  mkdir -p "$root"/{bin,etc}
  install -d -m 1777 "$root/tmp"
  install "$(type -P busybox)" "$(type -P bash)" "$root/bin"
  for name in $(busybox --list | grep -vx busybox); do ln -s busybox "$root/bin/$name"; done
  jlink --add-modules java.se,jdk.unsupported,jdk.httpserver,jdk.management,jdk.naming.dns,jdk.crypto.ec,jdk.zipfs \
    --no-header-files --no-man-pages --strip-debug --output "$root/jre"
  local programs=("$root"/bin/{bash,busybox} "$root"/jre/{bin/java,lib/libzip.so,lib/server/libjvm.so})
  for library in $(ldd "${programs[@]}" 2>/dev/null | grep -o '\s/lib[^ ]*'); do
    install -D "$library" "$root$library"
  done
  # The native code in Pulsar's jars needs these too.
  local libc
  libc=$(ldd "$root/bin/bash" | grep -o '/[^ ]*/libc\.so\.6')
  install "${libc%/*}"/lib{dl.so.2,gcc_s.so.1,pthread.so.0,rt.so.1,stdc++.so.6} "$root${libc%/*}"
  echo 'pulsar:x:10000:10001::/pulsar:/bin/bash' >"$root/etc/passwd"
}

add_pulsar() {
  mkdir -p "$root"/pulsar/{logs,tmp}
  cp -r "$pulsar"/{instances,lib} "$here"/pulsar/{bin,conf} "$root/pulsar"
  chown -R 10000:10001 "$root/pulsar"
}

add_parts() {
  javac --release 17 -proc:none -cp "$pulsar/instances/java-instance.jar" -d "$work/classes" "$here"/../java/parts/*.java
  jar --create --file "$work/parts.jar" -C "$work/classes" .
  install -D -m 644 "$work/parts.jar" "$root/opt/parts.jar"
}

umask 022
# The files go straight into a container, since a Containerfile would copy them several times.
container=$("${buildah[@]}" from scratch)
root=$("${buildah[@]}" mount "$container")
add_system
add_pulsar
add_parts
# It has no locale, so that only text that the start command has escaped arrives whole.
"${buildah[@]}" config --user 10000:10001 --workingdir /pulsar --env PATH=/jre/bin:/bin "$container"
"${buildah[@]}" commit --quiet --tls-verify=false "$container" "docker://$registry/java-runner:1" >/dev/null
