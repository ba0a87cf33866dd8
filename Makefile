BINARY := dist/unseenet-box
TRIM ?= -trimpath
RELEASE := GOOS=linux go build $(TRIM) -ldflags '-s -w'
SLOW := test-peering test-stress test-newsreaders test-disk test-tor test-browser test-tunnel
FUZZTIME ?= 10s
# The race detector is given what shares memory between goroutines, less the long runs that repeat what shorter ones do.
SHARING := ./appliance/... ./node/... ./hw/... $(addprefix ./internal/,clock schedule onntp postage machine interop)
LONG := TenYears|EveryWrite|AnyFileDamaged|ManyTimesTheSize|^TestDifferential|^TestFormats|^TestImport|^TestDock[^T]|^TestKeys|Ripen|Chain|Backup

# The box is static, and tests that are built alike share its compiled packages.
export CGO_ENABLED := 0

.DEFAULT_GOAL := help
.PHONY: help run demo test test-race $(SLOW) fuzz lint build clean reference newsreaders backup-tools disk-tools tor-tools browser-tools tunnel-tools screenshots $(BINARY)

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: $(BINARY) ## Build the box and run it; flags go in ARGS="..."
	$(BINARY) run $(ARGS)

demo: $(BINARY) ## Start a box with cheap postage, a few groups and a sample stick
	go run ./internal/demo $(BINARY)

test: reference backup-tools $(BINARY) ## Run the tests, those against the Python reference too
	go test $(TESTFLAGS) ./...

test-race: reference backup-tools ## Those of the parts that run at once, under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race -timeout 20m -skip '$(LONG)' $(TESTFLAGS) $(SHARING)

test-peering: ## Slow: boxes and a reference node, with links cut and nodes killed
test-stress: ## Slow: hostile input, and a thousand connections
test-disk: disk-tools ## Slow: full and damaged disks, and power cuts (needs root)
test-newsreaders: newsreaders ## Slow: Debian's tin and slrn (installs them)
test-tor: tor-tools ## Slow: boxes and the reference on a private Tor network (installs it)
test-browser: browser-tools ## Slow: Debian's Chromium and axe-core on every screen (installs them)
test-tunnel: tunnel-tools ## Slow: Debian's WireGuard as a device in the tunnel (installs it; needs root)
$(SLOW): test-%: reference
	go test -tags slow -count=1 -timeout 15m $(TESTFLAGS) ./internal/interop/$*/

screenshots: test-browser ## Renew the manual's pictures from that run
	grep -oh 'screens/[a-z-]*\.png' README.md docs/*.md | sort -u | xargs -I NAME install -D -m 644 .cache/NAME docs/NAME

fuzz: ## Run every fuzz target for FUZZTIME (10s)
	scripts/fuzz $(FUZZTIME)

lint: ## Run go vet for amd64 and armv7, and golangci-lint (installs it)
	GOARCH=amd64 go vet -tags slow ./...
	GOARCH=arm go vet -tags slow ./...
	bin=$$(scripts/install-linter) && "$$bin/golangci-lint" run --allow-parallel-runners ./...

build: ## Build static binaries for Linux on arm64, armv7 and amd64 into dist/
	GOARCH=arm64 $(RELEASE) -o $(BINARY)-linux-arm64 ./cmd/unseenet-box
	GOARCH=arm GOARM=7 $(RELEASE) -o $(BINARY)-linux-armv7 ./cmd/unseenet-box
	GOARCH=amd64 $(RELEASE) -o $(BINARY)-linux-amd64 ./cmd/unseenet-box

clean: ## Remove dist/ and the installed tools; a node's data stays
	rm -rf dist .cache

$(BINARY):
	go build -o $@ ./cmd/unseenet-box

reference:
	@scripts/install-reference >/dev/null

newsreaders:
	@scripts/install-debian tin slrn tmux

tor-tools:
	@scripts/install-debian obfs4proxy strace libfaketime

browser-tools:
	@scripts/install-debian chromium fonts-liberation
	@scripts/install-axe >/dev/null

backup-tools:
	@scripts/install-debian age bsdutils time

tunnel-tools:
	@scripts/install-debian wireguard-go wireguard-tools iproute2 mount

disk-tools:
	@scripts/install-debian e2fsprogs mount strace
