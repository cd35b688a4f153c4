# docs/development.md describes these targets and what each needs.

export CGO_ENABLED := 0

LINT_VERSION := v2.12.2
LINT := .cache/bin/golangci-lint

# make interop FULL=1 adds the long tests.
FULL ?=

# make bench CASES=file/asof,file/flink-heap ORDERS=1000000 RUNS=1
CASES ?=
ORDERS ?= 10000000
KEYS ?= 0
RUNS ?= 3
PEER_RUNS ?= $(RUNS)
SEED ?= 1
BENCH_FLAGS ?=

# make soak DURATION=2m
DURATION ?= 30m

# make dist VERSION=v1.0.0 PLATFORMS=linux/amd64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: dist freeze build test faults lint demo interop bench bench-serving soak clean

build:
	go build -o bin/asof ./cmd/asof

dist:
	scripts/dist '$(VERSION)' $(PLATFORMS)

# make freeze FORMAT=v2 writes sqltests/upgrade/v2/frozen. FORCE=1 replaces one that is there.
freeze:
	go test -count=1 ./sqltests -run '^TestFrozen' -freeze '$(or $(FORMAT),$(error give a FORMAT, such as v2))' -force=$(or $(FORCE),0)

test:
	go test ./...

faults:
	ASOF_FULL=1 go test -count=1 -timeout 40m ./sqltests/faults

lint:
	@$(LINT) version --short 2>/dev/null | grep -qx '$(LINT_VERSION:v%=%)' || \
		GOBIN='$(CURDIR)/$(dir $(LINT))' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	go vet -tags interop ./...
	$(LINT) run --allow-parallel-runners --build-tags interop ./...

demo: build
	bin/asof demo

interop:
	ASOF_FULL='$(FULL)' go test -tags interop -count=1 -timeout 40m -v ./interop

bench: build
	go build -o bin/ ./bench ./bench/copy
	bin/bench -cases '$(CASES)' -orders $(ORDERS) -keys $(KEYS) -runs $(RUNS) -peer-runs $(PEER_RUNS) -seed $(SEED) $(BENCH_FLAGS)

bench-serving: build
	go build -o bin/serving ./bench/serving
	bin/serving lookup
	bin/serving -orders $(ORDERS) connections

soak: build
	go build -o bin/soak ./bench/soak
	bin/soak -duration $(DURATION)

# Downloads and benchmark data stay: remove .cache to be rid of those.
clean:
	rm -rf bin dist
