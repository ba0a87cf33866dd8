BINARY := dist/unseenet-box
RELEASE := GOOS=linux go build -ldflags '-s -w'
SLOW := test-peering test-stress test-newsreaders test-disk test-tor test-browser test-tunnel test-lan test-image test-journeys test-dist
SLOW_TEST = go test -tags slow -count=1 -timeout 40m $(TESTFLAGS)
BENCH = go test -tags slow -vet=off -timeout 0 ./internal/bench -run '^$$' -bench
TOOLS := newsreaders $(addsuffix -tools,backup disk tor browser tunnel lan image guest dist arm gateway)
FUZZTIME ?= 10s
FORMATS := $(addprefix ./internal/,article blob canon emoji gatewayed hierarchy inbox keys manifest marks names nodelist nostrevent \
	postage ripen/... share state tags tomlfile torconf vault wildmat) ./updates/internal/...
# The race detector is given the packages that start goroutines, less the long runs that repeat what shorter ones do.
SHARING := ./appliance ./node ./hw/... ./gateway ./gateway/internal/home \
	$(addprefix ./appliance/internal/,boot control desk keeper lan/... sticks supervise system tor tunnel updating web/gate web/port) \
	$(addprefix ./node/internal/,peering rules server store upstream) $(addprefix ./internal/,schedule onntp postage keys interop)
LONG := TenYears|EveryWrite|AnyFileDamaged|ManyTimesTheSize|^TestDifferential|^TestFormats|^TestImport|^TestDock[^T]|^TestKeys|Ripen|Chain|Backup
LONG := $(LONG)|FirstFill|WhileItFills|Pipelined|InAnyOrder|Backlog|NotWaitForEver|HaveALimit|EvensOut|Section4_|PullResumes|PulledAtEachStep|Restore
LONG := $(LONG)|WithTheModel|IndexToo|IndexNear|SimulatedDisk|OrderOfArrival|7_1_Limits|WhatTheSourceAsks|WholeDay|^TestDemo|^TestDoctor|^TestEveryRelease|^TestSurfaceOf|ThroughADay/reference
# These hold a version to what earlier releases offered and stored.
PROMISING = $(sort $(dir $(shell grep -rlE --include='*_test.go' '^func Test(SurfaceOf|EveryRelease)' ./*)))

# The box is static and holds no paths, nor tables for a debugger, which take a fifth of the compiler's time.
# Tests that are built alike share its compiled packages.
LEAN := -trimpath -gcflags=all=-dwarf=false
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out $(LEAN),$(GOFLAGS)) $(LEAN)

.DEFAULT_GOAL := help
.PHONY: help run demo test test-race test-arm test-firmware test-gateway $(SLOW) fuzz lint build image dist clean screenshots $(BINARY)
.PHONY: surface release-data test-bench bench bench-growth bench-soak tools reference $(TOOLS)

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
test-browser: browser-tools gateway-tools ## Slow: Debian's Chromium and axe-core on every screen (installs them)
test-tunnel: tunnel-tools ## Slow: Debian's WireGuard as a device in the tunnel (installs it; needs root)
test-lan: lan-tools ## Slow: the firmware's network against dnsmasq, Avahi, chrony and wpa_supplicant (needs root)
test-image: guest-tools ## Slow: the image in QEMU, from its first start to updates and power cuts (needs root)
test-journeys: guest-tools tor-tools browser-tools tunnel-tools gateway-tools ## Slow: a household, a person and a community, with the image on a private Tor network (needs root)
test-dist: dist dist-tools ## Slow: the packages and archives, run away from the checkout
$(SLOW): test-%: reference
	$(SLOW_TEST) ./internal/interop/$*/

test-firmware: reference guest-tools arm-tools ## Slow: the image built twice, and its boot script, sticks, users and Wi-Fi in QEMU (needs root)
	$(SLOW_TEST) ./image ./updates ./hw/usb ./appliance/internal/confine/... ./appliance/internal/lan

test-gateway: reference gateway-tools ## Slow: the gateway against Nostr relays, Synapse, INN and the reference gateway, and its simulation
	$(SLOW_TEST) $(addprefix ./internal/interop/,gateway standin inn) $(addprefix ./gateway/internal/,matrix home nostr usenet simulation)
	$(SLOW_TEST) -run 'GatewaysPage|AutoCreate|NetworksThatHang' ./appliance ./gateway

test-arm: arm-tools ## Slow: the format packages on emulated arm64 and armv7
	GOARCH=arm64 go test -short -count=1 -exec qemu-aarch64-static $(TESTFLAGS) $(FORMATS)
	GOARCH=arm GOARM=7 go test -short -count=1 -exec qemu-arm-static $(TESTFLAGS) $(FORMATS)

test-bench: reference disk-tools gateway-tools ## Slow: the benchmarks at their smallest (needs root)
	$(SLOW_TEST) ./internal/bench

bench: reference disk-tools ## Measure the box beside the reference and INN (needs root); flags go in ARGS="..."
	$(BENCH) Peers $(ARGS)

bench-growth: reference disk-tools ## Measure it with up to a million articles (needs root)
	$(BENCH) Growth $(ARGS)

bench-soak: reference ## Feed it for half an hour, and watch its memory, goroutines and files
	$(BENCH) Soak $(ARGS)

screenshots: test-browser ## Renew the manual's pictures from that run
	grep -oh 'screens/[a-z-]*\.png' README.md docs/*.md docs/*/*.md | sort -u | xargs -I NAME install -D -m 644 .cache/NAME docs/NAME

surface: ## Record new commands, flags, settings, routes and Go names, which later releases must then keep
	go test $(PROMISING) -run '^TestSurfaceOf' -record

release-data: $(BINARY) ## Store this version's files as test data, which later releases must open
	go test $(PROMISING) -run '^TestEveryRelease' -write-release $$($(BINARY) --version | cut -d' ' -f2)

fuzz: ## Run every fuzz target for FUZZTIME (10s)
	scripts/fuzz $(FUZZTIME)

# A cache that checkouts share holds findings under another's paths, where their //nolint is not found.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint
lint: ## Run go vet and golangci-lint (installs it)
	go vet -tags slow ./...
	bin=$$(scripts/install-linter) && "$$bin/golangci-lint" run --allow-parallel-runners ./...

build: ## Build static binaries for Linux on arm64, armv7 and amd64 into dist/
	GOARCH=arm64 $(RELEASE) -o $(BINARY)-linux-arm64 ./cmd/unseenet-box
	GOARCH=arm GOARM=7 $(RELEASE) -o $(BINARY)-linux-armv7 ./cmd/unseenet-box
	GOARCH=amd64 $(RELEASE) -o $(BINARY)-linux-amd64 ./cmd/unseenet-box

image: image-tools ## Build the SD card's image into dist/; flags go in ARGS="..."
	go run ./image $(ARGS)

dist: build ## Make archives and Debian packages of the binaries, with checksums, in dist/
	go run ./packaging

clean: ## Remove dist/ and the installed tools; a node's data stays
	rm -rf dist .cache

$(BINARY):
	go build -o $@ ./cmd/unseenet-box

tools: reference $(TOOLS)

reference:
	@scripts/install-reference >/dev/null

newsreaders:
	@scripts/install-debian tin slrn tmux

tor-tools:
	@scripts/install-debian obfs4proxy strace libfaketime
	@scripts/install-tor >/dev/null

browser-tools:
	@scripts/install-debian chromium fonts-liberation
	@scripts/install-axe >/dev/null

backup-tools:
	@scripts/install-debian age bsdutils time

tunnel-tools:
	@scripts/install-debian wireguard-go wireguard-tools iproute2 mount

disk-tools:
	@scripts/install-debian e2fsprogs mount strace

image-tools:
	@scripts/install-debian debian-archive-keyring dosfstools mtools e2fsprogs fdisk u-boot-tools device-tree-compiler zstd xz-utils git

guest-tools: image-tools
	@scripts/install-debian qemu-system-arm ipxe-qemu dnsmasq-base iproute2 cpio exfatprogs ntfs-3g apfsprogs cryptsetup-bin

arm-tools:
	@scripts/install-debian qemu-user-static

dist-tools: arm-tools
	@scripts/install-debian dpkg systemd init-system-helpers

lan-tools:
	@scripts/install-lan-peers >/dev/null

gateway-tools:
	@scripts/install-debian strace
	@scripts/install-relays >/dev/null
	@scripts/install-synapse >/dev/null
	@scripts/install-inn >/dev/null
	@scripts/install-reference-gateway >/dev/null
