name: CI

on:
  push:
    branches: [main]
  pull_request:
  # A new advisory needs no new commit.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

concurrency:
  group: ci-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    if: github.event_name != 'schedule'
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
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # As root, since it installs Debian packages and runs an image. The runner has conda for the rest.
      - name: Lint and test
        run: sudo env "PATH=$PATH:$CONDA/bin" "RUSTUP_HOME=$HOME/.rustup" .ci/run lint test

  pods:
    if: github.event_name != 'schedule'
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

  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - name: Check advisories, licences and sources
        run: PATH=$PATH:$CONDA/bin make audit
