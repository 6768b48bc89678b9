package configs

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const (
	variablePrefix = "WARREN_"
	configFlag     = "config"
	configVariable = variablePrefix + "CONFIG"
)

// ClientVariables are for the commands that talk to a broker, by the names of their flags. A
// broker that is started from the same shell ignores them.
var ClientVariables = map[string]string{
	"url": "WARREN_URL", "vhost": "WARREN_VHOST", "user": "WARREN_USER", "password": "WARREN_PASSWORD", "token": "WARREN_TOKEN",
	"ca-file": "WARREN_CA_FILE", "cert-file": "WARREN_CERT_FILE", "key-file": "WARREN_KEY_FILE",
}

// AddFlags adds --config and a flag for each setting.
func AddFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.String(configFlag, "", "TOML `file` of settings")
	defaults := Default()
	for _, s := range defaults.table() {
		if s.isSwitch {
			flags.Bool(s.flag(), s.get() == "true", s.usage)
		} else {
			flags.String(s.flag(), s.get(), s.usage)
		}
	}
}

// Load returns the effective settings. Flags override variables, which override
// the file, which overrides the defaults. The flags must have been given to
// AddFlags and parsed; environ is in the form of os.Environ. An unknown name or a
// bad value is an error even where another source overrides it.
func Load(flags *pflag.FlagSet, environ []string) (Settings, error) {
	settings := Default()
	table := settings.table()
	if path := configPath(flags, environ); path != "" {
		if err := applyFile(table, path); err != nil {
			return Settings{}, err
		}
	}
	if err := applyVariables(table, environ); err != nil {
		return Settings{}, err
	}
	for _, s := range table {
		if flag := flags.Lookup(s.flag()); flag.Changed {
			if err := s.set(flag.Value.String()); err != nil {
				return Settings{}, fmt.Errorf("--%s: %w", flag.Name, err)
			}
		}
	}
	return settings, nil
}

func configPath(flags *pflag.FlagSet, environ []string) string {
	if flag := flags.Lookup(configFlag); flag.Changed {
		return flag.Value.String()
	}
	for _, entry := range environ {
		if path, ok := strings.CutPrefix(entry, configVariable+"="); ok {
			return path
		}
	}
	return ""
}

// injected matches the NAME=value entries that Kubernetes and Docker links add
// for a service called warren or warren-something. Values are matched too, so
// that WARREN_AMQP_PORT=5673, a wrong guess at a setting, is still reported.
var injected = regexp.MustCompile(`^WARREN_(\w+_)?(` +
	`SERVICE_(HOST|PORT(_\w+)?)=|` +
	`PORT=(tcp|udp|sctp)://|` +
	`PORT_\d+_(TCP|UDP|SCTP)(_\w+)?=|` +
	`NAME=/|` +
	`ENV_[^=]+=)`)

func applyVariables(table []setting, environ []string) error {
	ignored := append(slices.Collect(maps.Values(ClientVariables)), configVariable)
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || slices.Contains(ignored, name) || injected.MatchString(entry) {
			continue
		}
		s, ok := find(table, setting.variable, name)
		if !ok {
			return fmt.Errorf("unknown variable %.100q%s", name, hint(table, setting.variable, strings.TrimPrefix(name, variablePrefix)))
		}
		if err := s.set(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// find returns the setting that a source spells as name.
func find(table []setting, spell func(setting) string, name string) (setting, bool) {
	for _, s := range table {
		if spell(s) == name {
			return s, true
		}
	}
	return setting{}, false
}

// hint helps with an unknown name. It recognises other punctuation or case, and
// a listener named by its protocol alone or with "port".
func hint(table []setting, spell func(setting) string, name string) string {
	guess := variableFor(name)
	for _, candidate := range []string{guess, strings.TrimSuffix(guess, "_PORT") + "_LISTEN"} {
		if s, ok := find(table, setting.variable, candidate); ok {
			return fmt.Sprintf(" (did you mean %s?)", spell(s))
		}
	}
	return ` ("warren config --help" lists the settings)`
}
