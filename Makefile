VERSION ?= 0.1.0-dev
CACHE   := $(or $(PRUSIK_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/prusik)
SEEDS   ?= 100000
PREFIX  ?= /usr/local

export PRUSIK_TOOLS ?= $(CACHE)/tools
export CGO_ENABLED  := 0

.PHONY: build install dist setup demo test test-long test-unit test-e2e test-aws test-vm sim bench lint

build: ## Write the binaries to bin/
	go build -ldflags '-s -w -X github.com/prusik-k8s/prusik/internal/cli.version=$(VERSION)' -o bin/ ./cmd/...

agents-%: ## Write the programs for instances of another architecture, as in agents-arm64
	GOOS=linux GOARCH=$* go build -ldflags '-s -w' -o bin/linux-$*/ ./cmd/prusik-node ./cmd/prusik-probe

install: ## Install below PREFIX; ARCHS='amd64 arm64' adds the agents of the other architecture
	go run ./tools/dist -version $(VERSION) -install $(DESTDIR)$(PREFIX) -archs "$(or $(ARCHS),$$(go env GOARCH))"

dist: ## Write the release's archives, packages and checksums to dist/
	go run ./tools/dist -version $(VERSION)

setup: ## Install the tools and fill the asset cache
	PRUSIK_OFFLINE= go run ./tools/setup -tools '$(PRUSIK_TOOLS)'

demo: setup build ## Create a cluster, upgrade it under load, and delete it
	go run ./tools/demo -prusik bin/prusik

# The end-to-end tests of `make test`: one of each kind. `make test-long` has all the others.
CORE := ^Test(LifeCycle|NoRequestFailsWithOne|FreshWorkers|KilledInEachStageAndResumed|Check|Defaults|WithoutRoot|LocalProvider|Every)
RIG  := ^TestRig

GO_TEST := PRUSIK_OFFLINE=1 AWS_EC2_METADATA_DISABLED=true go test -timeout 75m
# These run bin/prusik, which Go's cache of results knows nothing of.
BINARY_TEST := $(GO_TEST) -count=1 -artifacts -outputdir '$(CURDIR)/bin'

# Packages run side by side, the slowest first. Real clusters run one at a time, since each needs both of two cores at times.
test: setup build ## Run the package tests, all AWS tests, and the core of the end-to-end tests
	$(BINARY_TEST) -skip '$(RIG)' ./test/aws/... ./internal/provider/aws ./cmd/... ./internal/... ./tools/...
	$(BINARY_TEST) -run '$(RIG)' ./test/aws
	$(BINARY_TEST) -run '$(CORE)' ./test/e2e

test-long: setup build ## Run the other end-to-end tests
	$(BINARY_TEST) -skip '$(CORE)' ./test/e2e

test-unit: setup
	$(GO_TEST) $$(go list ./... | grep -v -e /prusik/test/ -e /provider/aws)

test-e2e: setup build
	$(BINARY_TEST) -v -run '$(RUN)' ./test/e2e

test-aws: setup build
	$(BINARY_TEST) -v -run '$(RUN)' -p 1 ./internal/provider/aws/... ./test/aws/...

test-vm: setup build ## Run the tests that need systemd, cgroup v2 or a reboot, in a Debian guest
	PRUSIK_OFFLINE= go run ./tools/setup -vm
	$(BINARY_TEST) -v -p 1 -tags vm ./test/vm ./test/aws -run '$(or $(RUN),TestVM)'

sim: ## Check the invariants on many simulated rolls
	go run ./tools/sim -seeds $(SEEDS)

bench: setup build ## Measure prusik beside its targets and kops; RUN picks sections
	PRUSIK_OFFLINE=1 AWS_EC2_METADATA_DISABLED=true go run ./tools/bench -prusik bin/prusik $(if $(RUN),-run '$(RUN)')

# The linter caches findings by content but with their paths, so checkouts must not share its cache.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache
lint: ## Run golangci-lint and go vet
	PRUSIK_OFFLINE= go run ./tools/setup -tools '$(PRUSIK_TOOLS)' -lint
	'$(PRUSIK_TOOLS)/lint/bin/golangci-lint' run ./...
	go vet ./...
