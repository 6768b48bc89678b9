package configs

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
)

// sources is a file's text, and space-separated variables and arguments.
type sources struct{ file, env, args string }

func (s sources) load(t *testing.T) (Settings, error) {
	t.Helper()
	args := strings.Fields(s.args)
	if s.file != "" {
		args = append(args, "--config", writeFile(t, s.file))
	}
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return Load(flags, strings.Fields(s.env))
}

func (s sources) expect(t *testing.T, want Settings) {
	t.Helper()
	if got, err := s.load(t); err != nil || got != want {
		t.Errorf("%q:\n got %+v, %v\nwant %+v", s, got, err, want)
	}
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "w.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// unusual differs from the defaults in every setting.
var unusual = Settings{
	DataDir: `C:\Jo's "données"`, Bind: "::", VHosts: "staging,é t", LogLevel: slog.LevelWarn, LogFormat: LogJSON,
	MaxMessageSize: 1_000_001, QueueMemory: 1536 * MiB, DiskFreeLimit: GiB,
	AMQP: Listener{Host: "::1", Port: 1}, MQTT: Listener{Off: true}, STOMP: Listener{}, HTTP: Listener{Host: "localhost", Port: 65535},
	WebMQTT: Listener{Port: 2}, WebSTOMP: Listener{Off: true}, MQTTVHost: "plant", WebMQTTVHost: "lab", MQTTMaxKeepAlive: 60,
	MQTTVHostListeners: "1884=a=b,[::1]:0=é", CORSOrigins: "https://app.example.com,http://[::1]:3000",
	Metrics: Listener{Port: 3}, MetricsAnonymous: "none", Pprof: true, Definitions: Definitions{"definitions.json", true},
	MQTTTieClientID: true, MemoryLimit: GiB, ProxyProtocolFrom: "10.0.0.0/8,::1/128", Admin: Admin{"ada", "s3cret"}, Limits: Limits{1, 2, 3},
	TLS: TLS{CertFile: "c.pem", KeyFile: "k.pem", ClientCAFile: "ca.pem", RequireClientCert: true},
	JWT: JWT{"key.pem", "https://id.example.com/keys", "https://id.example.com", "warren"},
}

func TestExampleSetsEverySettingToItsDefault(t *testing.T) {
	got := unusual
	if err := applyFile(got.table(), "warren.toml"); err != nil || got != Default() {
		t.Errorf("got %+v, %v", got, err)
	}
	defaults := Default()
	for i, s := range unusual.table() {
		if s.get() == defaults.table()[i].get() {
			t.Errorf("%s must be changed in unusual, or its absence from the example would not show", s.key)
		}
	}
}

func TestManualNamesEverySetting(t *testing.T) {
	manual := readFile(t, "../docs/configuration.md")
	for _, s := range new(Settings).table() {
		if row := "| `" + s.key + "` | `--" + s.flag() + "` | `" + s.variable() + "` |"; !strings.Contains(manual, row) {
			t.Errorf("no row %s", row)
		}
	}
}

func TestPrintedSettingsLoadBack(t *testing.T) {
	for _, want := range []Settings{Default(), unusual} {
		text, err := want.TOML()
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(string(text), "s3cret") {
			t.Errorf("the password is shown:\n%s", text)
		}
		want.Admin.Password = ""
		sources{file: string(text)}.expect(t, want)
	}
}

func TestPrecedence(t *testing.T) {
	want := Default()
	want.MQTT.Port, want.STOMP.Port = 2, 1
	sources{
		file: "amqp.listen = 1\nmqtt.listen = 1\nstomp.listen = 1",
		env:  "WARREN_AMQP_LISTEN=2 WARREN_MQTT_LISTEN=2 WARREN_CONFIG=overridden.toml",
		args: "--amqp-listen 5672",
	}.expect(t, want)
}

func TestVariableNamesTheFile(t *testing.T) {
	t.Chdir(filepath.Dir(writeFile(t, "log_level = 'DEBUG'")))
	want := Default()
	want.LogLevel = slog.LevelDebug
	sources{env: "WARREN_CONFIG=w.toml"}.expect(t, want)
}

func TestSpellingsOfOneFile(t *testing.T) {
	want := Default()
	want.DataDir, want.AMQP.Port = "données", 10000
	const plain = "data_dir = 'données'\n[amqp]\nlisten = 10000\n"
	files := []string{
		plain, "\uFEFF" + plain, strings.ReplaceAll(plain, "\n", "\r\n"),
		"data_dir = \"donn\\u00e9es\"\namqp = { listen = 10_000 } # comment",
		"'data_dir' = 'données'\namqp . listen = '10000'\nmax_message_size = 16777216\nqueue_memory = '24 mib'",
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, text)
	}
	for _, text := range files {
		sources{file: text}.expect(t, want)
	}
}

func TestInjectedVariablesAreIgnored(t *testing.T) {
	sources{env: `WARREN_SERVICE_HOST=10.0.0.1 WARREN_SERVICE_PORT=5672 WARREN_SERVICE_PORT_AMQP=5672
		WARREN_PORT=tcp://10.0.0.1:5672 WARREN_PORT_5672_TCP=tcp://10.0.0.1:5672 WARREN_PORT_5672_TCP_ADDR=10.0.0.1
		WARREN_AMQP_SERVICE_PORT=5672 WARREN_AMQP_PORT=tcp://10.0.0.2:5672 WARREN_AMQP_PORT_5672_TCP_PROTO=tcp
		WARREN_NAME=/app/warren WARREN_ENV_WARREN_BIND=0.0.0.0 WARRENTY=none`}.expect(t, Default())
}

func TestMistakesAreNamed(t *testing.T) {
	for in, want := range map[sources]string{
		{file: "\n\ncolour = 1"}:               `w.toml:3: unknown setting "colour"`,
		{file: "data-dir = 'x'"}:               "did you mean data_dir?",
		{file: "[amqp]\nport = 1"}:             `w.toml:2: unknown setting "amqp.port" (did you mean amqp.listen?)`,
		{file: "amqp = { prot = 1 }"}:          `w.toml:1: unknown setting "amqp.prot"`,
		{file: "amqp = 1"}:                     "did you mean amqp.listen?",
		{file: "[http]\nbind = '::'"}:          "w.toml:2: bind must come before the first [table]",
		{file: "\n[kafka]"}:                    `w.toml:2: unknown table "kafka"`,
		{file: "[[amqp]]\nlisten = 1"}:         `w.toml:1: "amqp" cannot be a list`,
		{file: "[mqtt]\nlisten = 1.5"}:         "w.toml:2: mqtt.listen: want a string, a whole number, true or false",
		{file: "[mqtt]\r\nlisten = 65536"}:     `w.toml:2: mqtt.listen: bad value "65536"`,
		{file: "\nqueue_memory = 24MiB\n"}:     `in "queue_memory = 24MiB"`,
		{file: "bind = ''\nbind = ''"}:         "w.toml:2: ",
		{file: "data_dir = 'donn\xe9es'"}:      "UTF-8",
		{file: `data_dir = "C:\new"`}:          "single quotes",
		{env: "WARREN_COLOUR=1"}:               `unknown variable "WARREN_COLOUR"`,
		{env: "WARREN_AMQP_PORT=5673"}:         "did you mean WARREN_AMQP_LISTEN?",
		{env: "WARREN_DATA_DIR="}:              `WARREN_DATA_DIR: bad value ""`,
		{env: "WARREN_LOG_LEVEL=loud"}:         `WARREN_LOG_LEVEL: bad value "loud"`,
		{args: "--config absent.toml"}:         "absent.toml",
		{args: "--log-format xml"}:             `--log-format: bad value "xml"`,
		{args: "--bind 127.0.0.1:5672"}:        "without a port",
		{args: "--bind 127.0.0.256"}:           "IP address",
		{args: "--http-listen :80"}:            "0.0.0.0:80 for every interface",
		{args: "--http-listen a/b:80"}:         "host name",
		{args: "--http-listen -1"}:             "want a port",
		{args: "--max-message-size 536870913"}: "at most 512MiB",
		{args: "--max-message-size 0"}:         "at least 1B",
		{args: "--max-message-size 1,5MiB"}:    "want a size",
		{args: "--max-message-size 64.000"}:    "want a size",
		{args: "--queue-memory 1048575"}:       "at least 1MiB",
		{args: "--queue-memory 9EiB"}:          "at most",
	} {
		if _, err := in.load(t); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want one line with %s", in, err, want)
		}
	}
}

func TestEndpoint(t *testing.T) {
	for args, want := range map[string]Listener{
		"":                                      {Port: 5672},
		"--amqp-listen 0":                       {},
		"--bind [::]":                           {Host: "::", Port: 5672},
		"--bind 0.0.0.0 --amqp-listen [::1]:99": {Host: "::1", Port: 99},
		"--bind 0.0.0.0 --amqp-listen off":      {Off: true},
	} {
		s, err := sources{args: args}.load(t)
		host, port, on := s.AMQP.Endpoint(s.Bind)
		if err != nil || (Listener{host, port, !on}) != want {
			t.Errorf("%s: got %q, %d, %v, %v; want %v", args, host, port, on, err, want)
		}
	}
}
