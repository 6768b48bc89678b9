FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
ARG COMMIT
RUN stamp=github.com/warrenmq/warren/internal/build && \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /image/usr/bin/warren \
        -ldflags "-s -w -X $stamp.version=$VERSION -X $stamp.commit=$COMMIT" ./cmd/warren
# The authorities are for jwt.jwks_url.
RUN install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt && \
    install -d -m 1777 /image/tmp && \
    mkdir -p /image/var/lib /data

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /data /var/lib/warren
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV PATH=/usr/bin WARREN_DATA_DIR=/var/lib/warren WARREN_BIND=0.0.0.0
VOLUME /var/lib/warren
# AMQP, MQTT, STOMP, HTTP, STOMP and MQTT over WebSocket, metrics
EXPOSE 5672 1883 61613 15672 15674 15675 15692
# guest cannot log in from outside the container: run it with WARREN_ADMIN_USER and WARREN_ADMIN_PASSWORD.
ENTRYPOINT ["warren"]
CMD ["serve"]
