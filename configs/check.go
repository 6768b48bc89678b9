package configs

import "errors"

// Check refuses settings that make no sense together.
func (s *Settings) Check() error {
	tls, jwt := s.TLS, s.JWT
	hasKeys, secureListener := jwt.KeyFile != "" || jwt.JWKSURL != "", false
	for l := range s.MQTTVHostListeners.All() {
		secureListener = secureListener || l.TLS
	}
	switch {
	case (s.Admin.User == "") != (s.Admin.Password == ""):
		return errors.New("admin.user and admin.password (WARREN_ADMIN_USER and WARREN_ADMIN_PASSWORD) go together")
	case s.Admin.User == "guest":
		return errors.New("admin.user must not be guest, who can connect only from this machine")
	case (tls.CertFile == "") != (tls.KeyFile == ""):
		return errors.New("tls.cert_file and tls.key_file go together, and may name one file")
	case tls.CertFile == "" && (tls.ClientCAFile != "" || secureListener):
		return errors.New("tls.client_ca_file, and a listener with tls:, need tls.cert_file")
	case tls.RequireClientCert && tls.ClientCAFile == "":
		return errors.New("tls.require_client_cert needs tls.client_ca_file")
	case jwt.KeyFile != "" && jwt.JWKSURL != "":
		return errors.New("give jwt.key_file or jwt.jwks_url, not both")
	case hasKeys != (jwt.Issuer != "") || hasKeys != (jwt.Audience != ""):
		return errors.New("jwt.issuer, jwt.audience and one of jwt.key_file and jwt.jwks_url go together")
	}
	return nil
}
