name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --target wasm32-wasip2
          rustup default 1.95
      # As root, since it installs Debian packages and runs an image. The runner has conda for the rest.
      - name: Lint and test
        run: sudo env "PATH=$PATH:$CONDA/bin" "RUSTUP_HOME=$HOME/.rustup" .ci/run lint test

  pods:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --target wasm32-wasip2
          rustup default 1.95
      # The runner has cgroup v2, so the tests cannot start their own node. It has kind and Docker.
      - name: Test on real pods
        run: sudo env "PATH=$PATH:$CONDA/bin" "RUSTUP_HOME=$HOME/.rustup" scripts/kind.sh .ci/run test-pods
