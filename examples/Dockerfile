# From the root of the repository:
#
#   docker build -f examples/Dockerfile -t asof .

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -o /out/asof ./cmd/asof && mkdir /out/data

# The binary is static and has its own time zones, so it needs only the roots for TLS.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/asof /asof
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["/asof"]
CMD ["--help"]
