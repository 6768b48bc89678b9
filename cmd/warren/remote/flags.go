package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/warrenmq/warren/cmd/warren/api"
	"github.com/warrenmq/warren/configs"
)

const (
	defaultURL = "http://localhost:15672"
	guest      = "guest"
	// connectionFlag marks the flags that help lists apart.
	connectionFlag = "connection"
)

func addConnectionFlags(to *pflag.FlagSet) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.String("url", "", "the broker's HTTP `address` (default "+defaultURL+")")
	flags.StringP("vhost", "V", "", "the `vhost` (default /)")
	flags.StringP("user", "u", "", "the user's `name` (default guest)")
	flags.String("password", "", "the `password`, which is asked for if --user comes without one")
	flags.Bool("password-stdin", false, "take the password from the first line of stdin")
	flags.String("token", "", "a `JWT`, in place of a user and password")
	flags.String("ca-file", "", "PEM `file` of the authorities to trust for https")
	flags.String("cert-file", "", "PEM `file` of a client certificate")
	flags.String("key-file", "", "PEM `file` of its key, if that is not in the same file")
	flags.Duration("request-timeout", time.Minute, "how long to wait for an answer")
	flags.VisitAll(func(f *pflag.Flag) {
		f.Annotations = map[string][]string{connectionFlag: nil}
		to.AddFlag(f)
	})
}

// setting returns a flag's value, or else that of its variable.
func (s *Session) setting(name string) string {
	if flag := s.cmd.Flags().Lookup(name); flag.Changed {
		return flag.Value.String()
	}
	return os.Getenv(configs.ClientVariables[name])
}

// connect makes no call yet. None of its errors quotes a value that could hold a secret.
func (s *Session) connect() error {
	address := cmp.Or(s.setting("url"), defaultURL)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	// An @ in the path is the end of a password that has a slash.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(address, "?#") || strings.Contains(u.Path, "@") {
		return errors.New("--url or WARREN_URL must be such as " + defaultURL + " or https://broker.example.com:15671")
	}
	config, err := s.tlsConfig()
	if err != nil {
		return err
	}
	inURL := u.User
	u.User = nil
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/api") // other tools are given the API's own address
	s.Client = &api.Client{URL: u.String(), Transport: api.NewTransport(config)}
	if s.Client.Timeout, _ = s.cmd.Flags().GetDuration("request-timeout"); s.Client.Timeout <= 0 {
		return errors.New("--request-timeout must be more than 0")
	}
	if u.Scheme == "http" && (config.RootCAs != nil || config.Certificates != nil) {
		return fmt.Errorf("certificates are given, but %s has no TLS: give a --url with https://", s.Client.URL)
	}
	// An unset variable in a script must not send a command to the default vhost.
	if s.VHost = s.setting("vhost"); s.VHost == "" && s.cmd.Flags().Changed("vhost") {
		return errors.New("--vhost cannot be empty: the default vhost is /")
	}
	s.VHost, s.VHostChosen = cmp.Or(s.VHost, "/"), s.VHost != ""
	return s.chooseLogin(inURL, config.Certificates != nil)
}

func (s *Session) chooseLogin(inURL *url.Userinfo, hasCertificate bool) (err error) {
	flags, c := s.cmd.Flags(), s.Client
	byPassword := flags.Changed("user") || flags.Changed("password") || s.Flag("password-stdin")
	if flags.Changed("token") && byPassword {
		return errors.New("give --token, or a user and password, but not both")
	}
	if token := strings.TrimSpace(s.setting("token")); token != "" && !byPassword {
		c.Token = token
		return nil
	}
	passwordInURL, _ := inURL.Password()
	c.User, c.Password = cmp.Or(s.setting("user"), inURL.Username()), cmp.Or(s.setting("password"), passwordInURL)
	if s.Flag("password-stdin") {
		if c.Password, err = s.ReadSecretLine(); err != nil {
			return err
		}
	}
	if c.User == "" && c.Password == "" && hasCertificate {
		return nil
	}
	if c.User = cmp.Or(c.User, guest); c.Password == "" && c.User == guest {
		c.Password = guest
	} else if c.Password == "" {
		c.Password, err = s.AskSecret(fmt.Sprintf("Password of %q: ", c.User), "set WARREN_PASSWORD, or use --password-stdin")
	}
	return err
}

func (s *Session) tlsConfig() (*tls.Config, error) {
	config := new(tls.Config)
	if path := s.setting("ca-file"); path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--ca-file: %q has no certificate in PEM", path)
		}
	}
	if certFile, keyFile := s.setting("cert-file"), s.setting("key-file"); certFile+keyFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, cmp.Or(keyFile, certFile))
		if err != nil {
			return nil, fmt.Errorf("--cert-file and --key-file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
