#!/usr/bin/env bash
# Builds the images of the pod tests from files on this machine, and pushes them.
#
#   push.sh REGISTRY PYTHON_PREFIX BINARY PREVIOUS_BINARY
set -euo pipefail
registry=$1 python=$2 binary=$3 previous=$4
here=$(dirname "$(realpath "$0")")
repository=$here/../../../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
buildah=(buildah --storage-driver vfs --root "$work/store" --runroot "$work/run")

build() { "${buildah[@]}" build --isolation chroot --quiet --pull-never "$@" >/dev/null; }
push() { "${buildah[@]}" push --quiet --tls-verify=false "localhost/$1" "$registry/$1"; }

operator_image() {
  local context=$work/operator
  rm -rf "$context"
  "$repository/scripts/image-context.sh" "$2" "$context"
  strip "$context/image/usr/local/bin/fnsmith"
  build --tag "localhost/$1" "$context"
  push "$1"
}

# A package for pip to install with no index.
make_wheel() {
  local source=$work/wheel
  mkdir -p "$source/greeting-1.0.dist-info" "$1"
  echo 'WORD = "from a dependency"' >"$source/greeting.py"
  printf 'Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n' >"$source/greeting-1.0.dist-info/METADATA"
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$source/greeting-1.0.dist-info/WHEEL"
  touch "$source/greeting-1.0.dist-info/RECORD"
  (cd "$source" && "$python/bin/python" -m zipfile -c "$1/greeting-1.0-py3-none-any.whl" ./*)
}

python_image() {
  local root=$work/python/root
  mkdir -p "$root"/{bin,etc,opt,usr/local/bin,usr/local/lib}
  cp -a "$python"/bin/python* "$root/usr/local/bin"
  cp -a "$python"/lib/python3.8 "$python"/lib/lib{bz2,crypto,ffi,gcc_s,ssl,z}.so* "$root/usr/local/lib"
  for library in $(ldd "$python/bin/python" "$(type -P busybox)" "$(type -P curl)" 2>/dev/null | grep -o '\s/lib[^ ]*'); do
    install -D "$library" "$root$library"
  done
  install "$(type -P busybox)" "$(type -P curl)" "$root/bin"
  for name in $(busybox --list | grep -vx busybox); do ln -s busybox "$root/bin/$name"; done
  install -d -m 1777 "$root/tmp"
  install -d "$root/home/app"
  printf 'root:x:0:0::/:/bin/sh\napp:x:100:101::/home/app:/bin/sh\n' >"$root/etc/passwd"
  printf 'root:x:0:\napp:x:101:\n' >"$root/etc/group"
  cp "$here"/*.py "$root/opt"
  make_wheel "$root/opt/wheels"
  printf 'FROM scratch\nCOPY root /\nRUN chown app:app /home/app\nENV PATH=/usr/local/bin:/bin\n' >"$work/python/Containerfile"
  build --tag localhost/python "$work/python"
}

umask 022
operator_image fnsmith:current "$binary"
if [ "$previous" = "$binary" ]; then
  "${buildah[@]}" tag localhost/fnsmith:{current,previous}
  push fnsmith:previous
else
  operator_image fnsmith:previous "$previous"
fi
python_image
for stage in function-1 function-2 function-named runtime-1; do
  build --target "$stage" --tag "localhost/${stage/-/:}" "$here"
  push "${stage/-/:}"
done
