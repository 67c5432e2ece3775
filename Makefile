.PHONY: audit bench build demo dist lint manifests test test-pods wasm-target

build: wasm-target
	cargo build --release --locked

bench: wasm-target
	scripts/test-tools.sh
	cargo build --release --locked -p fnsmith -p fnsmith-bench
	$${CARGO_TARGET_DIR:-target}/release/fnsmith-bench $(PARTS)

demo: wasm-target
	cargo build --locked
	scripts/demo.sh

dist: build
	scripts/dist.sh $${CARGO_TARGET_DIR:-target}/release/fnsmith dist

manifests:
	scripts/manifests.sh >deploy/manifests/fnsmith.yaml

# The cluster tests wait for much of their time, so one more runs than there are cores.
TEST_THREADS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
test: wasm-target
	scripts/test-tools.sh
	go -C plugins/sdk-go test ./...
	go -C tests/plugins/typed-go test ./...
	cd plugins/sdk-python && python3 -B -m unittest
	RUST_TEST_THREADS=$(TEST_THREADS) cargo test --locked --workspace

# It needs root.
test-pods: wasm-target
	scripts/test-pods.sh $(TESTS)

lint: wasm-target
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --workspace --test pods -- -D warnings
	cargo clippy --locked --target wasm32-wasip2 -p fnsmith-sdk -p fnsmith-runtime -- -D warnings
	scripts/test-tools.sh
	scripts/lint-python.sh
	scripts/lint-go.sh
	scripts/lint-java.sh
	npm ci --no-audit --no-fund --loglevel=error
	npx eslint --max-warnings 0 .
	npx tsc
	scripts/with-tool.sh shellcheck .ci/run examples/gitops/ci/check.sh scripts/*.sh scripts/*/*.sh tests/e2e/pods/images/*.sh tests/e2e/pods/images/pulsar/bin/*
	scripts/with-tool.sh actionlint .github/workflows/*.yml examples/gitops/.github/workflows/*.yml

# It fetches the advisory database, so it needs the network.
audit:
	scripts/with-tool.sh cargo-deny --locked --workspace check advisories licenses sources

wasm-target:
	@test -d "$$(rustc --print target-libdir --target wasm32-wasip2)" || rustup target add wasm32-wasip2
