# From the root of the checkout:
#   docker build -f deploy/image/Dockerfile -t c32:0.2.0 .
#   docker build -f deploy/image/Dockerfile -t c32:0.2.0-cpu --build-arg VARIANT=cpu .
ARG VARIANT=cuda

FROM nvidia/cuda:13.0.1-devel-ubuntu24.04 AS cuda-build
FROM nvidia/cuda:13.0.1-runtime-ubuntu24.04 AS cuda-runtime
FROM debian:13-slim AS cpu-build
FROM debian:13-slim AS cpu-runtime

FROM ${VARIANT}-build AS build
WORKDIR /source
COPY . .
ARG VARIANT
RUN deploy/image/build.sh /staged "$VARIANT"

FROM ${VARIANT}-runtime
RUN --mount=from=build,source=/staged,target=/staged /staged/install.sh
ENV C32_LISTEN=tcp://0.0.0.0:3232 \
    C32_HTTP=0.0.0.0:9232 \
    C32_DATA_DIR=/var/lib/c32/arrays \
    C32_CACHE_DIR=/var/lib/c32/kernels \
    C32_SERVER=tcp://127.0.0.1:3232
USER 10001:10001
VOLUME /var/lib/c32
EXPOSE 3232 9232
HEALTHCHECK --start-period=60s CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:9232/healthz"]
ENTRYPOINT ["c32d"]
