# From the repository's root:
#   docker buildx build -f deploy/Dockerfile --platform linux/amd64,linux/arm64 -t IMAGE --push .
FROM rust:1.95-bookworm AS build
WORKDIR /source
RUN rustup target add wasm32-wasip2
COPY . .
RUN cargo build --release --locked && scripts/image-root.sh target/release/fnsmith /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/fnsmith"]
CMD ["operator"]
