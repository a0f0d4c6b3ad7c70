FROM rust:1.95-bookworm AS build
WORKDIR /build

# The dependencies get a layer of their own, which only a change to the manifest rebuilds.
COPY Cargo.toml Cargo.lock ./
RUN mkdir src \
    && echo 'fn main() {}' | tee build.rs > src/main.rs \
    && cargo build --locked --release \
    && cargo clean --release --package tallykeep

COPY build.rs ./
COPY proto proto
COPY migrations migrations
COPY config config
COPY src src
RUN cargo build --locked --release

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /build/target/release/tallykeep /usr/local/bin/
USER 10001:10001
EXPOSE 50051
ENTRYPOINT ["tallykeep"]
CMD ["serve", "--listen", "0.0.0.0:50051"]
