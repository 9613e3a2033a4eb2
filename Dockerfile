FROM rust:1.91-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked -p spoor && strip -o /spoor target/release/spoor

FROM debian:bookworm-slim
# For S3 and NATS over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /spoor /usr/local/bin/spoor
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# A service refuses this address without SPOOR_AUTH_SECRET.
ENV SPOOR_LISTEN=0.0.0.0:8420
EXPOSE 8420
ENTRYPOINT ["spoor"]
CMD ["--help"]
