GOLANGCI_LINT ?= golangci-lint
BUF ?= buf
TSC ?= tsc
FUZZTIME ?= 10s
PREFIX ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# With the same flags everywhere, each package is compiled once for each platform.
export CGO_ENABLED = 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
# Whole-system tests mostly wait, so more run at once than there are cores. They build the
# command themselves, which Go's cache of results cannot see. Vet has its own target.
TEST = go test -count=1 -vet=off -parallel 8 -timeout 20m

.PHONY: help build install dist test race fuzz vet lint typecheck test-interop test-faults chaos soak recovery test-portable test-install bench chart docs generate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-14s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/bobbin
	go build -buildvcs=auto -o bin/ ./cmd/bobbin

install: build ## Install it, with its completion and manual, under PREFIX, by default /usr/local
	packaging/stage bin/bobbin "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

dist: ## Build archives and .deb packages for PLATFORMS, into dist/; VERSION names them
	packaging/dist $(PLATFORMS)

test: ## Run the tests that need only Go
	$(TEST) ./test ./...

RACED = OutlivesIts|KillsAndKeys|OverItsShare|GroupGrows|Preemption|NextMaster|EveryNodeIs|RESTFollows|RESTKills|RESTShowsANode|TokensAndRoles

race: export GORACE = atexit_sleep_ms=0
race: ## Run the packages' tests, and the daemons under those in RACED, with the race detector, which needs a C compiler
	CGO_ENABLED=1 $(TEST) -race -short $$(go list ./... | grep -v '/test$$')
	CGO_ENABLED=1 $(TEST) -race -parallel 4 -run '$(RACED)' ./test

fuzz: ## Run every fuzz test for FUZZTIME, by default 10s
	test/fuzz $(FUZZTIME)

vet: ## Run go vet, and check that go.mod is tidy
	go vet -tags interop,faults ./...
	go mod tidy -diff

lint: ## Run golangci-lint
	$(GOLANGCI_LINT) run

typecheck: ## Check the types of the web UI, which needs TypeScript
	$(TSC) --noEmit -p resourcemanager/ui/jsconfig.json

# Hadoop's runs are too short to repay the JVM's optimizing compiler.
test-interop: export JVM_OPTIONS = -XX:TieredStopAtLevel=1
test-interop: ## Work with real Hadoop, S3, Prometheus, Chromium and yarn-api-client, and span hosts; needs Debian, a JDK, Maven, Python and root
	test/hadoop/hadoop >/dev/null
	test/duckdb/install
	test/prometheus/install
	test/s3/install
	test/yarnclient/install
	test/mrjob/install
	$(TEST) -parallel 4 -tags interop -run Interop ./test
	$(TEST) -tags interop ./internal/storage ./internal/commit
	$(TEST) -tags interop -run /s3a ./internal/sidefile

FAULTS = $(TEST) ./test -tags faults -timeout 1h -parallel 4

test-faults: ## Kill, freeze and cut off daemons, fill disks and run as other users, which needs Debian on amd64, QEMU and root
	$(FAULTS) -run Fault

chaos: ## Run jobs under 16 minutes of faults; SEED=n picks them
	$(FAULTS) -v -run FaultChaos -chaos 16m -chaos.seed $(or $(SEED),1)

soak: ## Check for 20 minutes that no daemon grows
	$(FAULTS) -v -run Soak

recovery: ## Time the recovery from each fault
	$(FAULTS) -v -run FaultRecovery -rounds 5

test-portable: ## Test the twins of the assembly, and run on arm64 under qemu-user
	$(TEST) -tags purego ./internal/scan ./internal/shuffle ./mapreduce/text
	GOARCH=arm64 $(TEST) -exec qemu-aarch64 -short ./internal/codec ./internal/commit ./mapreduce

test-install: ## Install by each route, in namespaces of its own, and follow docs/install.md; needs Debian, systemd's tools, jq and root
	test/install/run

# It runs in a network of its own, since Hadoop listens on every address.
bench: build ## Time Bobbin beside other engines; RUN=regexp picks suites, and BENCH=-help lists more flags
	bench/setup
	go build -o bin/ ./bench
	unshare --map-root-user --net sh -c 'ip link set lo up && bin/bench -run "$(RUN)" $(BENCH)'

chart: ## Draw docs/performance.svg from FIGURES, the JSON files that make bench wrote
	go run ./bench -chart docs/performance.svg $(FIGURES)

docs: ## Regenerate the settings reference
	go test ./test -run SettingsReference -update

generate: ## Regenerate the protocol's Go code, which needs buf
	$(BUF) lint
	$(BUF) generate
