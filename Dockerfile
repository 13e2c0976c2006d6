# docs/image.md describes this image.
ARG GO_IMAGE=docker.io/library/golang:1.26-bookworm
ARG BASE_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/ottla ./cmd/ottla

FROM ${BASE_IMAGE}
# sh is bash, as in Confluent's image: dash drops variables with a hyphen in their names, such as SCRAM's settings.
RUN apt-get update \
    && apt-get install -y --no-install-recommends netcat-openbsd ca-certificates \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && ln -sf bash /bin/sh \
    && useradd --uid 1000 --gid 0 --home-dir /home/ottla --shell /bin/bash ottla
COPY --from=build /out/ottla /usr/bin/ottla
COPY --from=build /src/cmd/ottla/image /tmp/image
RUN bash /tmp/image/install / && rm -r /tmp/image && chown 1000:0 /var/lib/ottla /home/ottla

ENV OTTLA_IMAGE=true \
    OTTLA_READY_SOCKET=/dev/shm/ottla-ready \
    HOME=/home/ottla
USER 1000:0
WORKDIR /home/ottla
VOLUME /var/lib/ottla
# Not the console's port, which is on loopback unless KAFKA_OTTLA_HTTP_LISTENER moves it.
EXPOSE 9092
HEALTHCHECK --interval=2s --timeout=5s --start-period=60s --retries=5 CMD ["ottla-healthcheck"]
ENTRYPOINT ["ottla-entrypoint"]
CMD ["serve"]
