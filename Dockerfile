FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/summaryd ./cmd/summaryctl && mkdir /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
VOLUME /data
EXPOSE 7470 7471
# A container listens beyond loopback, so add the flags for TLS and tokens, or --insecure.
ENTRYPOINT ["/usr/local/bin/summaryd", "--data", "/data", "--listen", ":7470", "--http", ":7471"]
