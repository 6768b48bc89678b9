version: "2"

run:
  tests: true

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
  exclusions:
    presets:
      - std-error-handling
  settings:
    misspell:
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layout's import rules. They hold for tests too: those that need the
    # whole broker belong in conformance.
    depguard:
      rules:
        core:
          list-mode: lax
          files: ["${base-path}/core/**"]
          allow:
            - net/netip
            - net/url
          deny:
            - {pkg: github.com/warrenmq/warren/protocols, desc: core knows no protocol}
            - {pkg: github.com/warrenmq/warren/adapters, desc: core knows no protocol}
            - {pkg: github.com/warrenmq/warren/storage, desc: core declares the interface that storage implements}
            - {pkg: net, desc: core does no I/O}
        protocols:
          files: ["${base-path}/protocols/**"]
          deny:
            - {pkg: github.com/warrenmq/warren/core, desc: a codec knows only its wire format}
            - {pkg: github.com/warrenmq/warren/adapters, desc: a codec knows only its wire format}
            - {pkg: github.com/warrenmq/warren/storage, desc: a codec knows only its wire format}
            - {pkg: net, desc: a codec has no sockets}
        adapter-amqp:
          list-mode: lax
          files: ["${base-path}/adapters/amqp/**"]
          allow:
            - github.com/warrenmq/warren/adapters/amqp
            - github.com/warrenmq/warren/adapters/transport
            - github.com/warrenmq/warren/protocols/amqp
          deny:
            - {pkg: github.com/warrenmq/warren/adapters, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/protocols, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/storage, desc: adapters reach storage through core}
        adapter-mqtt:
          list-mode: lax
          files: ["${base-path}/adapters/mqtt/**"]
          allow:
            - github.com/warrenmq/warren/adapters/mqtt
            - github.com/warrenmq/warren/adapters/transport
            - github.com/warrenmq/warren/protocols/mqtt
          deny:
            - {pkg: github.com/warrenmq/warren/adapters, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/protocols, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/storage, desc: adapters reach storage through core}
        adapter-stomp:
          list-mode: lax
          files: ["${base-path}/adapters/stomp/**"]
          allow:
            - github.com/warrenmq/warren/adapters/stomp
            - github.com/warrenmq/warren/adapters/transport
            - github.com/warrenmq/warren/protocols/stomp
          deny:
            - {pkg: github.com/warrenmq/warren/adapters, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/protocols, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/storage, desc: adapters reach storage through core}
        adapter-http:
          list-mode: lax
          files: ["${base-path}/adapters/http/**"]
          allow:
            - github.com/warrenmq/warren/adapters/http
            - github.com/warrenmq/warren/adapters/transport
            - github.com/warrenmq/warren/protocols/http
          deny:
            - {pkg: github.com/warrenmq/warren/adapters, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/protocols, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/storage, desc: adapters reach storage through core}
        adapter-management:
          list-mode: lax
          files: ["${base-path}/adapters/management/**"]
          allow:
            - github.com/warrenmq/warren/adapters/management
            - github.com/warrenmq/warren/adapters/transport
          deny:
            - {pkg: github.com/warrenmq/warren/adapters, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/protocols, desc: protocols meet only in core}
            - {pkg: github.com/warrenmq/warren/storage, desc: adapters reach storage through core}
        adapter-console:
          files: ["${base-path}/adapters/console/**"]
          deny:
            - {pkg: github.com/warrenmq/warren, desc: the console knows the broker only by its API}
        transport:
          list-mode: lax
          files: ["${base-path}/adapters/transport/**"]
          allow:
            - github.com/warrenmq/warren/adapters/transport
          deny:
            - {pkg: github.com/warrenmq/warren/adapters, desc: transport is shared by every protocol}
            - {pkg: github.com/warrenmq/warren/protocols, desc: transport is shared by every protocol}
            - {pkg: github.com/warrenmq/warren/storage, desc: adapters reach storage through core}
        badger:
          files: ["$all", "!${base-path}/storage/**"]
          deny:
            - {pkg: github.com/dgraph-io/badger, desc: only storage uses Badger}
        mochi:
          files: ["$all", "!${base-path}/protocols/mqtt/**"]
          deny:
            - {pkg: github.com/mochi-mqtt, desc: only protocols/mqtt may use mochi}
