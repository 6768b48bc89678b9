// Package configs holds the broker's settings and loads them from flags,
// WARREN_* variables and a TOML file.
package configs

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"unicode"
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

	AMQP, MQTT, STOMP, HTTP, WebMQTT, WebSTOMP Listener

	// MQTTVHost and WebMQTTVHost are for MQTT clients whose user name picks none.
	MQTTVHost, WebMQTTVHost string
	MQTTVHostListeners      VHostListeners
	MQTTMaxKeepAlive        uint16 // seconds; 0 is no limit
	CORSOrigins             Names
}

// The values of Settings.LogFormat.
const (
	LogText = "text"
	LogJSON = "json"
)

// Default returns the settings of a broker that is given none.
func Default() Settings {
	return Settings{
		DataDir:        "./warren-data",
		LogLevel:       slog.LevelInfo,
		LogFormat:      LogText,
		MaxMessageSize: 16 * MiB,
		QueueMemory:    24 * MiB,
		DiskFreeLimit:  256 * MiB,
		AMQP:           Listener{Port: 5672},
		MQTT:           Listener{Port: 1883},
		STOMP:          Listener{Port: 61613},
		HTTP:           Listener{Port: 15672},
		WebMQTT:        Listener{Port: 15675},
		WebSTOMP:       Listener{Port: 15674},
		MQTTVHost:      "/",
		WebMQTTVHost:   "/",
	}
}

// table declares every setting, tied to its field in s. Keys without a TOML
// table come first. In a usage, the word in backquotes names the flag's argument.
func (s *Settings) table() []setting {
	return []setting{
		declare("data_dir", &s.DataDir, parseDirectory, "`directory` for messages and definitions"),
		declare("bind", &s.Bind, parseBind, "`address` of listeners that give only a port (default loopback)"),
		declare("vhosts", &s.VHosts, parseNames, "`names` of vhosts to create beside /, with commas between them"),
		declare("log_level", &s.LogLevel, parseLogLevel, "lowest `level` to log: debug, info, warn or error"),
		declare("log_format", &s.LogFormat, parseLogFormat, "`format` of the log: text or json"),
		declare("max_message_size", &s.MaxMessageSize, sizeBetween(1, 512*MiB), "largest `size` of a message body, at most 512MiB"),
		declare("queue_memory", &s.QueueMemory, sizeBetween(MiB, math.MaxInt64), "total `size` of the bodies kept in memory before queues page to disk"),
		declare("disk_free_limit", &s.DiskFreeLimit, sizeBetween(0, math.MaxInt64), "`size` of the free disk space below which publishers are blocked"),
		declare("amqp.listen", &s.AMQP, parseListener, "AMQP `port`, host:port or off"),
		declare("mqtt.listen", &s.MQTT, parseListener, "MQTT `port`, host:port or off"),
		declare("mqtt.vhost", &s.MQTTVHost, parseName, "`vhost` of MQTT clients whose user name picks none"),
		declare("mqtt.vhost_listeners", &s.MQTTVHostListeners, parseVHostListeners, "more MQTT `listeners`, each for a vhost, as in 1884=plant,1885=lab"),
		declare("mqtt.max_keep_alive", &s.MQTTMaxKeepAlive, parseKeepAlive, "longest keep-alive of an MQTT 5 client, in `seconds`, or 0 for any"),
		declare("stomp.listen", &s.STOMP, parseListener, "STOMP `port`, host:port or off"),
		declare("http.listen", &s.HTTP, parseListener, "HTTP `port`, host:port or off"),
		declare("http.cors_origins", &s.CORSOrigins, parseOrigins, "`origins` of web pages that may call the HTTP API, with commas between them, or *"),
		declare("web_mqtt.listen", &s.WebMQTT, parseListener, "`port`, host:port or off for MQTT over WebSocket"),
		declare("web_mqtt.vhost", &s.WebMQTTVHost, parseName, "`vhost` of that listener's clients whose user name picks none"),
		declare("web_stomp.listen", &s.WebSTOMP, parseListener, "`port`, host:port or off for STOMP over WebSocket"),
	}
}

// setting is one row of the table. Every source sets it from text.
type setting struct {
	key   string // in TOML, dotted
	usage string
	set   func(text string) error
	get   func() string
}

func declare[T any](key string, field *T, parse func(string) (T, error), usage string) setting {
	return setting{
		key:   key,
		usage: usage,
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

func parseDirectory(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("want the path of a directory")
	case strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("holds a control character (in TOML, put a path with backslashes in single quotes)")
	}
	return text, nil
}

func parseKeepAlive(text string) (uint16, error) {
	seconds, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, errors.New("want a number of seconds from 0 to 65535")
	}
	return uint16(seconds), nil
}

func parseLogLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(text)) != nil {
		return 0, errors.New("want debug, info, warn or error")
	}
	return level, nil
}

func parseLogFormat(text string) (string, error) {
	format := strings.ToLower(text)
	if format != LogText && format != LogJSON {
		return "", errors.New("want text or json")
	}
	return format, nil
}
