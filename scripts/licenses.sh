#!/usr/bin/env bash
# Prints a folder with the licence notices of all that the binary holds, its built-in plugins included.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$PWD/target/licenses/$({ cat Cargo.lock scripts/licenses.sh; rustc --version; } | cksum | cut -d' ' -f1)

if [ ! -d "$folder" ]; then
  tool=${XDG_CACHE_HOME:-$HOME/.cache}/fnsmith/cargo-bundle-licenses
  PATH=$PATH:$tool/bin
  type -P cargo-bundle-licenses >/dev/null ||
    cargo install --quiet --locked --debug --root "$tool" cargo-bundle-licenses@5.0.0

  mkdir -p target/licenses
  stage=$(mktemp -d target/licenses/new.XXXXXX)
  chmod 755 "$stage"
  RUST_LOG=error cargo-bundle-licenses bundle-licenses --format yaml --output "$stage/crates.yaml"
  rust=$(rustc --print sysroot)/share/doc/rust
  cp "$rust/COPYRIGHT-library.html" "$stage/rust-standard-library.html"
  mkdir "$stage/texts"
  cp "$rust"/licenses/{Apache-2.0,BSD-2-Clause,ISC,LLVM-exception,MIT,Unicode-3.0}.txt "$stage/texts"
  cat >"$stage/README.txt" <<'TEXT'
crates.yaml names each Rust crate that fnsmith or its built-in plugins may hold, with the crate's own notices.
Where it says NOT FOUND, the crate ships no text of that licence, and texts/ has the standard one.
rust-standard-library.html has the notices of Rust's standard library.
TEXT
  mv "$stage" "$folder"
fi
echo "$folder"
