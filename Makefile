GO ?= go
FUZZTIME ?= 10s
LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)
VENV := bin/venv

# The race detector needs cgo, which Go turns off where it finds no C compiler.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

# $(call need,program,what to install) stops with advice if the program is absent.
need = @command -v $(1) >/dev/null || { echo "$(1) is missing: install $(2)" >&2; exit 1; }

.PHONY: build test lint lint-go lint-python fuzz interop interop-tools

build:
	CGO_ENABLED=0 $(GO) build -o bin/warren ./cmd/warren

test:
	$(GO) test $(RACE) ./...

lint: lint-go lint-python

lint-go: $(LINT)
	$(LINT) run ./...

lint-python: $(VENV)/installed
	$(VENV)/bin/ruff check --no-cache interop
	$(VENV)/bin/ruff format --no-cache --diff interop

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
interop: interop-tools $(VENV)/installed $(if $(INTEROP_BROKER),,build)
	GO="$(GO)" $(VENV)/bin/pytest interop $(INTEROP_FLAGS)

interop-tools:
	$(call need,mvn,Maven and a JDK of version 17 or later)
	@if ! command -v amqp-get >/dev/null && command -v apt-get >/dev/null; then \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update -qq && $$sudo apt-get install -qq amqp-tools; \
	fi
	$(call need,amqp-get,the command-line tools of rabbitmq-c (amqp-tools))

$(VENV)/installed: interop/requirements.txt
	$(call need,python3,Python 3.11 or later with its venv module)
	python3 -m venv --clear $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
