package server

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/configs"
	"github.com/warrenmq/warren/internal/textfile"
)

// certificates gives each handshake what its files held when they were last good.
type certificates struct {
	files   configs.TLS
	log     *slog.Logger
	current atomic.Pointer[tls.Config]
	ends    atomic.Pointer[transport.Expiries]
}

func (c *certificates) config() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return c.current.Load(), nil }}
}

func (c *certificates) load() error {
	files := c.files
	if files.CertFile == "" {
		return nil
	}
	chain, chainErr := textfile.Read(files.CertFile)
	key, keyErr := textfile.Read(files.KeyFile)
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil && bytes.Contains(key, []byte("ENCRYPTED")) {
		err = errors.New("the key has a passphrase, which 'openssl pkey' takes off")
	} else if err != nil && bytes.Count(chain, []byte("BEGIN CERTIFICATE")) > 1 {
		err = fmt.Errorf("%w (the broker's own certificate must be the first of the chain)", err)
	}
	if err := cmp.Or(chainErr, keyErr, err); err != nil {
		return fmt.Errorf("tls.cert_file %q with tls.key_file %q: %w", files.CertFile, files.KeyFile, err)
	}
	if time.Now().After(pair.Leaf.NotAfter) {
		c.log.Warn("the certificate has expired", "file", files.CertFile, "at", pair.Leaf.NotAfter)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	ends := &transport.Expiries{ChainFile: files.CertFile, AuthoritiesFile: files.ClientCAFile, Chain: endsOf(chain)}
	if files.ClientCAFile != "" {
		authorities, err := textfile.Read(files.ClientCAFile)
		if err != nil {
			return fmt.Errorf("tls.client_ca_file: %w", err)
		}
		if config.ClientCAs = x509.NewCertPool(); !config.ClientCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("tls.client_ca_file %q holds no certificate in PEM", files.ClientCAFile)
		}
		ends.Authorities = endsOf(authorities)
		if config.ClientAuth = tls.VerifyClientCertIfGiven; files.RequireClientCert {
			config.ClientAuth = tls.RequireAndVerifyClientCert
		}
	}
	c.current.Store(config)
	c.ends.Store(ends)
	return nil
}

func (c *certificates) expiries() transport.Expiries {
	return *cmp.Or(c.ends.Load(), new(transport.Expiries))
}

// endsOf passes over what else a PEM file holds, such as a key.
func endsOf(text []byte) (ends []time.Time) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			ends = append(ends, certificate.NotAfter)
		}
	}
	return ends
}
