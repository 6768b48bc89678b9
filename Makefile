GO ?= go
FUZZTIME ?= 10s
SOAK ?= crash sync rude damage churn
SOAK_CRASHES ?= 200
SOAK_HOLD ?= 1s
SOAK_HANDSHAKES ?= 5000
SOAK_FLOOD_MIB ?= 4096
SOAK_CHURN ?= 20m
BENCH ?= standard memory
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
LINT_VERSION := v2.16.0
LINT := bin/golangci-lint-$(LINT_VERSION)
VENV := bin/venv
MODULES := interop/node_modules
ADMIN_VERSION := 2.35.0
ADMIN := bin/rabbitmqadmin-$(ADMIN_VERSION)/bin/rabbitmqadmin

# The programs that the interop suites run, each with the Debian package that has it.
TOOLS := amqp-get:amqp-tools mosquitto_rr:mosquitto-clients chromium:chromium curl:curl
MISSING = $(strip $(foreach tool,$(TOOLS),$(shell t=$(tool); command -v $${t%:*} >/dev/null || echo $${t#*:})))

# The race detector needs cgo, which Go turns off where it finds no C compiler.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

# $(call need,program,what to install) stops with advice if the program is absent.
need = @command -v $(1) >/dev/null || { echo "$(1) is missing: install $(2)" >&2; exit 1; }

.PHONY: build dist bench test lint lint-go lint-python lint-js fuzz interop interop-tools
.PHONY: soak soak-crash soak-sync soak-rude soak-damage soak-churn

build:
	CGO_ENABLED=0 $(GO) build -o bin/warren ./cmd/warren

# docs/install.md describes what this makes. It starts afresh, so that SHA256SUMS covers every file.
dist:
	rm -rf dist
	GO="$(GO)" packaging/dist.sh dist $(PLATFORMS)

test:
	$(GO) test $(RACE) ./...

# The full versions of tests that make test runs briefly. They need Linux and some 12 GiB of disk, and
# take turns so as not to disturb each other's figures. SOAK picks among them, as in SOAK='sync rude'.
SOAK_TEST = $(GO) test -count=1 -v -parallel 1 -timeout 0

soak:
	@$(MAKE) --no-print-directory --keep-going --jobs 1 $(addprefix soak-,$(SOAK))

soak-crash:
	CONFORMANCE_CRASHES=$(SOAK_CRASHES) $(SOAK_TEST) ./conformance -run TestConfirmedMessagesSurviveRepeatedSIGKILL

soak-sync:
	SOAK_HOLD=$(SOAK_HOLD) $(SOAK_TEST) ./cmd/warren/server -run 'TestNoConfirmationLeaves|TestCommitReturns'

soak-rude:
	CONFORMANCE_HANDSHAKES=$(SOAK_HANDSHAKES) CONFORMANCE_FLOOD_MIB=$(SOAK_FLOOD_MIB) $(SOAK_TEST) ./conformance \
		-run 'TestRudeClients|TestRunningOutOfDescriptors|TestMemoryWatermark|TestDiskWarning'

soak-damage:
	DAMAGE_ROUNDS=40 $(SOAK_TEST) ./conformance -run 'TestDamage|TestCheckRefusesWhatItMustNotTouch|TestAnEmptyDataDirectoryIsMadePrivate'

soak-churn:
	SOAK_CHURN=$(SOAK_CHURN) $(SOAK_TEST) ./cmd/warren/server -run TestChurn

# docs/performance.md describes BENCH and BROKERS. The latter is split at spaces, and is no pattern.
bench: build $(if $(filter clients,$(BENCH)),$(VENV)/installed)
	@set -f; GO="$(GO)" bench/run.sh '$(BENCH)' $$BROKERS

lint: lint-go lint-python lint-js

lint-go: $(LINT)
	$(LINT) run ./...

lint-python: $(VENV)/installed
	$(VENV)/bin/ruff check --no-cache interop
	$(VENV)/bin/ruff format --no-cache --diff interop

lint-js: $(MODULES)/go.mod
	$(MODULES)/.bin/eslint --config interop/eslint.config.js --max-warnings 0 interop adapters/console
	$(MODULES)/.bin/tsc --project interop
	$(MODULES)/.bin/tsc --project adapters/console

$(LINT):
	GOBIN="$(CURDIR)/bin" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

# go test fuzzes only one target at a time.
fuzz:
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$file); do \
			echo "$$target in $$file"; \
			$(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$(dirname $$file); \
		done; \
	done

# interop/conftest.py describes INTEROP_BROKER and INTEROP_FLAGS.
interop: interop-tools $(VENV)/installed $(MODULES)/go.mod $(ADMIN) $(if $(INTEROP_BROKER),,build)
	GO="$(GO)" RABBITMQADMIN="$(CURDIR)/$(ADMIN)" $(VENV)/bin/pytest interop $(INTEROP_FLAGS)

# None of these packages depends on a server, and what they only recommend is left out.
interop-tools:
	$(call need,mvn,Maven 3.10 and a JDK of version 25)
	@if [ -n "$(MISSING)" ]; then \
		command -v apt-get >/dev/null || { echo "install what Debian calls $(MISSING)" >&2; exit 1; }; \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update -qq && \
		$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $(MISSING); \
	fi

$(VENV)/installed: interop/requirements.txt
	$(call need,python3,Python 3.15 with its venv module)
	python3 -m venv --clear $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# The empty go.mod also keeps ./... away from the Go files that some npm packages carry.
$(MODULES)/go.mod: interop/package.json interop/package-lock.json
	$(call need,npm,Node.js 26 with npm)
	cd interop && npm ci
	touch $@

# Unoptimised, since that builds several times as fast.
$(ADMIN):
	$(call need,cargo,Rust with cargo)
	cargo install --quiet --locked --debug --config profile.dev.debug=false \
		--root bin/rabbitmqadmin-$(ADMIN_VERSION) rabbitmqadmin@$(ADMIN_VERSION)
