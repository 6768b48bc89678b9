GO ?= go
FUZZTIME ?= 10s
LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)

# The race detector needs cgo, which Go turns off where it finds no C compiler.
RACE = $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

.PHONY: build test lint fuzz

build:
	CGO_ENABLED=0 $(GO) build -o bin/warren ./cmd/warren

test:
	$(GO) test $(RACE) ./...

lint: $(LINT)
	$(LINT) run ./...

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
