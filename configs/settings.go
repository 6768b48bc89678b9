// Package configs holds the broker's settings and loads them from flags,
// WARREN_* variables and a TOML file.
package configs

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
)

// Settings is everything that can be configured.
type Settings struct {
	DataDir        string
	Bind           string // the host of listeners that name none; "" means loopback
	VHosts         Names  // created at the start, beside "/"
	LogLevel       slog.Level
	LogFormat      string // LogText or LogJSON
	MaxMessageSize Size
	QueueMemory    Size // broker-wide, for message bodies; beyond it queues page to disk
	DiskFreeLimit  Size // below it publishers are blocked

	AMQP, MQTT, STOMP, HTTP, WebMQTT, WebSTOMP, Metrics Listener

	// MQTTVHost and WebMQTTVHost are for MQTT clients whose user name picks none.
	MQTTVHost, WebMQTTVHost string
	MQTTVHostListeners      VHostListeners
	MQTTMaxKeepAlive        uint16 // seconds; 0 is no limit
	MQTTTieClientID         bool
	CORSOrigins             Names
	// MetricsAnonymous is what the metrics listener shows without credentials: "none", "totals" or "queues".
	MetricsAnonymous string
	Pprof            bool

	MemoryLimit Size // above it publishers are blocked; 0 follows the machine
	// ProxyProtocolFrom has the ranges from which connections start with a PROXY header.
	ProxyProtocolFrom Ranges
	Admin             Admin
	Definitions       Definitions
	TLS               TLS
	JWT               JWT
	Limits            Limits
}

// Admin is a user to set up at every start, unless User is empty.
type Admin struct {
	User     string
	Password Secret
}

// Definitions are imported at every start, unless Path is empty.
type Definitions struct {
	Path            string // a file, or a directory of them
	SkipIfUnchanged bool
}

// Limits bound what clients can create. Connections of 0 follows the file descriptors.
type Limits struct{ Connections, Queues, Subscriptions int }

// TLS is off without a CertFile.
type TLS struct {
	CertFile, KeyFile, ClientCAFile string
	RequireClientCert               bool

	AMQP, MQTT, STOMP, HTTP, WebMQTT, WebSTOMP, Metrics Listener
}

// JWT is off without a KeyFile or a JWKSURL.
type JWT struct{ KeyFile, JWKSURL, Issuer, Audience string }

// The values of Settings.LogFormat.
const (
	LogText = "text"
	LogJSON = "json"
)

// Default returns the settings of a broker that is given none.
func Default() Settings {
	return Settings{
		DataDir:          "./warren-data",
		LogLevel:         slog.LevelInfo,
		LogFormat:        LogText,
		MaxMessageSize:   16 * MiB,
		QueueMemory:      24 * MiB,
		DiskFreeLimit:    256 * MiB,
		AMQP:             Listener{Port: 5672},
		MQTT:             Listener{Port: 1883},
		STOMP:            Listener{Port: 61613},
		HTTP:             Listener{Port: 15672},
		WebMQTT:          Listener{Port: 15675},
		WebSTOMP:         Listener{Port: 15674},
		Metrics:          Listener{Port: 15692},
		MetricsAnonymous: "totals",
		MQTTVHost:        "/",
		WebMQTTVHost:     "/",
		Limits:           Limits{Queues: 1_000_000, Subscriptions: 200_000},
		TLS: TLS{
			AMQP: Listener{Port: 5671}, MQTT: Listener{Port: 8883}, STOMP: Listener{Port: 61614},
			HTTP: Listener{Port: 15671}, WebMQTT: Listener{Port: 15676}, WebSTOMP: Listener{Port: 15673},
			Metrics: Listener{Port: 15691},
		},
	}
}

// table declares every setting, tied to its field in s. Keys without a TOML
// table come first. In a usage, the word in backquotes names the flag's argument.
func (s *Settings) table() []setting {
	return []setting{
		declare("data_dir", &s.DataDir, parsePath, "`directory` for messages and definitions"),
		declare("bind", &s.Bind, parseBind, "`address` of listeners that give only a port (default loopback)"),
		declare("vhosts", &s.VHosts, parseNames, "`names` of vhosts to create beside /, with commas between them"),
		declare("log_level", &s.LogLevel, parseLogLevel, "lowest `level` to log: debug, info, warn or error"),
		declare("log_format", &s.LogFormat, parseLogFormat, "`format` of the log: text or json"),
		declare("max_message_size", &s.MaxMessageSize, sizeBetween(1, 512*MiB), "largest `size` of a message body, at most 512MiB"),
		declare("queue_memory", &s.QueueMemory, sizeBetween(MiB, math.MaxInt64), "total `size` of the bodies kept in memory before queues page to disk"),
		declare("disk_free_limit", &s.DiskFreeLimit, sizeBetween(minDiskFree, math.MaxInt64), "`size` of the free disk space below which publishers are blocked"),
		declare("memory_limit", &s.MemoryLimit, parseMemoryLimit, "`size` of the memory in use above which publishers are blocked, or 0 for 60% of what there is"),
		declare("proxy_protocol_from", &s.ProxyProtocolFrom, parseRanges, "`addresses` and ranges whose connections start with a PROXY header, with commas between them"),
		declare("amqp.listen", &s.AMQP, parseListener, "AMQP `port`, host:port or off"),
		declare("amqp.tls_listen", &s.TLS.AMQP, parseListener, "the same with TLS, once there is a certificate: a `port`, host:port or off"),
		declare("mqtt.listen", &s.MQTT, parseListener, "MQTT `port`, host:port or off"),
		declare("mqtt.tls_listen", &s.TLS.MQTT, parseListener, "the same with TLS, once there is a certificate: a `port`, host:port or off"),
		declare("mqtt.vhost", &s.MQTTVHost, parseName, "`vhost` of MQTT clients whose user name picks none"),
		declare("mqtt.vhost_listeners", &s.MQTTVHostListeners, parseVHostListeners, "more MQTT `listeners`, each for a vhost, as in 1884=plant,1885=lab"),
		declare("mqtt.max_keep_alive", &s.MQTTMaxKeepAlive, parseKeepAlive, "longest keep-alive of an MQTT 5 client, in `seconds`, or 0 for any"),
		declare("mqtt.tie_client_id", &s.MQTTTieClientID, parseBool, "hold a client id to the client's certificate or token"),
		declare("stomp.listen", &s.STOMP, parseListener, "STOMP `port`, host:port or off"),
		declare("stomp.tls_listen", &s.TLS.STOMP, parseListener, "the same with TLS, once there is a certificate: a `port`, host:port or off"),
		declare("http.listen", &s.HTTP, parseListener, "HTTP `port`, host:port or off"),
		declare("http.tls_listen", &s.TLS.HTTP, parseListener, "the same with TLS, once there is a certificate: a `port`, host:port or off"),
		declare("http.cors_origins", &s.CORSOrigins, parseOrigins, "`origins` of web pages that may call the HTTP API, with commas between them, or *"),
		declare("web_mqtt.listen", &s.WebMQTT, parseListener, "`port`, host:port or off for MQTT over WebSocket"),
		declare("web_mqtt.tls_listen", &s.TLS.WebMQTT, parseListener, "the same with TLS, once there is a certificate: a `port`, host:port or off"),
		declare("web_mqtt.vhost", &s.WebMQTTVHost, parseName, "`vhost` of that listener's clients whose user name picks none"),
		declare("web_stomp.listen", &s.WebSTOMP, parseListener, "`port`, host:port or off for STOMP over WebSocket"),
		declare("web_stomp.tls_listen", &s.TLS.WebSTOMP, parseListener, "the same with TLS, once there is a certificate: a `port`, host:port or off"),
		declare("metrics.listen", &s.Metrics, parseListener, "`port`, host:port or off for Prometheus"),
		declare("metrics.tls_listen", &s.TLS.Metrics, parseListener, "the same with TLS, once there is a certificate: a `port`, host:port or off"),
		declare("metrics.anonymous", &s.MetricsAnonymous, parseExposure, "`what` other machines may read there without credentials: none, totals or queues"),
		declare("metrics.pprof", &s.Pprof, parseBool, "serve Go's profiles at /debug/pprof, to administrators and this machine"),
		declare("admin.user", &s.Admin.User, optional(parseName), "`name` of an administrator to set up at every start"),
		declare("admin.password", &s.Admin.Password, parseSecret, "that user's `password`, which is safer in a variable or the file"),
		declare("definitions.path", &s.Definitions.Path, optional(parsePath), "`path` of a JSON file of definitions to import at every start, or of a directory of them"),
		declare("definitions.skip_if_unchanged", &s.Definitions.SkipIfUnchanged, parseBool, "import them again only when they have changed"),
		declare("tls.cert_file", &s.TLS.CertFile, optional(parsePath), "PEM `file` with the certificate and its chain, which turns TLS on"),
		declare("tls.key_file", &s.TLS.KeyFile, optional(parsePath), "PEM `file` with its key"),
		declare("tls.client_ca_file", &s.TLS.ClientCAFile, optional(parsePath), "PEM `file` with the authorities of clients' certificates"),
		declare("tls.require_client_cert", &s.TLS.RequireClientCert, parseBool, "refuse TLS clients without one"),
		declare("jwt.key_file", &s.JWT.KeyFile, optional(parsePath), "`file` with the public key of tokens, in PEM or as a JWK set"),
		declare("jwt.jwks_url", &s.JWT.JWKSURL, optional(parseKeysURL), "`URL` of their JWK set"),
		declare("jwt.issuer", &s.JWT.Issuer, parseText, "`issuer` that tokens must have"),
		declare("jwt.audience", &s.JWT.Audience, parseText, "`audience` that tokens must have, which also starts their scopes"),
		declare("limits.connections", &s.Limits.Connections, countFrom(0), "most connections at once: a `number`, or 0 for as many as file descriptors allow"),
		declare("limits.queues", &s.Limits.Queues, countFrom(1), "highest `number` of queues in a vhost, and of exchanges"),
		declare("limits.subscriptions", &s.Limits.Subscriptions, countFrom(1), "highest `number` of bindings to a queue or exchange, and of consumers of a connection"),
	}
}

// setting is one row of the table. Every source sets it from text.
type setting struct {
	key   string // in TOML, dotted
	usage string
	set   func(text string) error
	get   func() string
	// secret says that its value is never shown.
	secret bool
	// isSwitch says that its flag needs no value.
	isSwitch bool
	// listener is the field, if it is one.
	listener *Listener
}

func declare[T any](key string, field *T, parse func(string) (T, error), usage string) setting {
	_, secret := any(field).(*Secret)
	_, isSwitch := any(field).(*bool)
	listener, _ := any(field).(*Listener)
	return setting{
		listener: listener,
		secret:   secret,
		isSwitch: isSwitch,
		key:      key,
		usage:    usage,
		set: func(text string) error {
			value, err := parse(text)
			if err != nil {
				return fmt.Errorf("bad value %.100q: %w", text, err)
			}
			*field = value
			return nil
		},
		get: func() string {
			if level, ok := any(*field).(slog.Level); ok {
				return strings.ToLower(level.String())
			}
			return fmt.Sprint(*field)
		},
	}
}

func (s setting) tomlKey() string  { return s.key }
func (s setting) flag() string     { return strings.NewReplacer(".", "-", "_", "-").Replace(s.key) }
func (s setting) variable() string { return variableFor(s.key) }

func variableFor(name string) string {
	return variablePrefix + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(name))
}
