package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

var everyListener = []string{"amqp", "mqtt", "stomp", "http", "web-mqtt", "web-stomp"}

// authority issues certificates, and keeps the files that a broker reads.
type authority struct {
	t                         *testing.T
	root                      tls.Certificate
	certFile, keyFile, caFile string
}

func newSigningKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	return key
}

func writePEM(t *testing.T, path, kind string, der []byte) {
	check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

func newAuthority(t *testing.T) *authority {
	dir := t.TempDir()
	a := &authority{t: t, certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem"), caFile: filepath.Join(dir, "ca.pem")}
	a.root = a.issue(x509.Certificate{Subject: pkix.Name{CommonName: "root"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	writePEM(t, a.caFile, "CERTIFICATE", a.root.Leaf.Raw)
	a.writeServer("first")
	return a
}

func (a *authority) issue(template x509.Certificate) tls.Certificate {
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(time.Hour)
	}
	key := newSigningKey(a.t)
	parent, signer := a.root.Leaf, a.root.PrivateKey
	if parent == nil {
		parent, signer = &template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, parent, key.Public(), signer)
	check(a.t, err)
	leaf, err := x509.ParseCertificate(der)
	check(a.t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func (a *authority) writeServer(name string) {
	certificate := a.issue(x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	check(a.t, err)
	writePEM(a.t, a.certFile, "CERTIFICATE", certificate.Leaf.Raw)
	writePEM(a.t, a.keyFile, "PRIVATE KEY", key)
}

func (a *authority) serverFlags() []string {
	flags := []string{"--tls-cert-file", a.certFile, "--tls-key-file", a.keyFile}
	for _, listener := range append([]string{"metrics"}, everyListener...) {
		flags = append(flags, "--"+listener+"-tls-listen", "127.0.0.1:0")
	}
	return flags
}

func (a *authority) trustFlags() []string { return []string{"--tls-client-ca-file", a.caFile} }

// client trusts the broker, and has no certificate.
func (a *authority) client() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(a.root.Leaf)
	return &tls.Config{RootCAs: roots, ServerName: "127.0.0.1", CurvePreferences: []tls.CurveID{tls.CurveP256}}
}

// clientWith shows its certificate, whichever authorities the broker asks for.
func (a *authority) clientWith(certificate tls.Certificate) *tls.Config {
	config := a.client()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
	return config
}

func (a *authority) certify(commonName string, dnsNames ...string) tls.Certificate {
	return a.issue(x509.Certificate{Subject: pkix.Name{CommonName: commonName}, DNSNames: dnsNames})
}

func (a *authority) clientNamed(commonName string, dnsNames ...string) *tls.Config {
	return a.clientWith(a.certify(commonName, dnsNames...))
}

func TestTLSCarriesEveryProtocol(t *testing.T) {
	ca := newAuthority(t)
	n := ownBroker(t, append(ca.serverFlags(), "--mqtt-vhost-listeners", "tls:127.0.0.1:0=plant", "--stomp-listen", "off")...)
	guest, large := guestOf(&n.broker), strings.Join(numbered(180_000), " ")
	for _, version := range []uint16{tls.VersionTLS11, tls.VersionTLS12, tls.VersionTLS13} {
		t.Run(tls.VersionName(version), func(t *testing.T) {
			config := ca.client()
			config.MinVersion, config.MaxVersion = version, version
			guest.during(t).over(config).eachAtOnce(everyEntrance, func(t *testing.T, c caller, entrance string) {
				topic := unique()
				if version == tls.VersionTLS11 {
					c.expect("an old version", publishing(entrance, topic), hungUpOn)
					return
				}
				reader, writer := c.visit(entrance, topic), c.visit(entrance, "")
				for _, body := range []string{"small", large, marker} {
					c.require("publishing", writer.publish(topic, body))
					equal(t, "body", reader.next(), body)
				}
			})
		})
	}
	equal(t, "the plain listener that is off", n.addresses["stomp"], "")

	// This client offers HTTP/2, as browsers do.
	browser := n.http()
	browser.base = "https://" + n.addresses["http-tls"] + "/v1"
	browser.client.Transport = &http.Transport{TLSClientConfig: ca.client(), ForceAttemptHTTP2: true}
	stream := browser.events("t")
	browser.publish("/topics/t", marker)
	stream.expect(marker)

	observer := guest.in("plant").mqtt().subscribe(1, "t")
	for name, address := range n.addresses {
		if strings.HasSuffix(name, "=plant") {
			guestOf(&broker{t, map[string]string{"mqtt-tls": address}}).over(ca.client()).announce("t")
		}
	}
	observer.expectBodies("t")
}

func TestTLSRefusesToStartWithBadFiles(t *testing.T) {
	ca, other, n := newAuthority(t), newAuthority(t), unstartedBroker(t)
	missing, empty := filepath.Join(t.TempDir(), "missing.pem"), configFile(t, "")
	for _, tc := range []struct{ flag, value, cause string }{
		{"--tls-cert-file", missing, missing},
		{"--tls-key-file", other.keyFile, "key"},
		{"--tls-key-file", "", "key"},
		{"--tls-client-ca-file", empty, empty},
		{"--tls-require-client-cert", "true", "client_ca_file"},
	} {
		expectRefusal(t, serveArgs(n.dataDir, append(ca.serverFlags(), tc.flag+"="+tc.value)...), tc.cause)
	}
}

// serverNames has the common name that each listener shows, without repeats.
func (c caller) serverNames() (names []string) {
	c.broker.t.Helper()
	for _, listener := range everyListener {
		conn, err := c.dial(listener)
		check(c.broker.t, err)
		secured := conn.(*tls.Conn)
		check(c.broker.t, secured.HandshakeContext(c.broker.t.Context()))
		names = append(names, secured.ConnectionState().PeerCertificates[0].Subject.CommonName)
		_ = conn.Close()
	}
	return slices.Compact(names)
}

func TestTLSAndTokenFilesAreReadAgainOnSIGHUP(t *testing.T) {
	ca, newCA, issuer := newAuthority(t), newAuthority(t), newTokenIssuer(t)
	n := ownBroker(t, slices.Concat(ca.serverFlags(), ca.trustFlags(), issuer.flags())...)
	guest, try := guestOf(&n.broker).over(ca.client()), publishing("mqtt5", "other")
	guest.member("device")
	oldDevice, newDevice := n.as("", "").over(ca.clientNamed("device")), n.as("", "").over(ca.clientWith(newCA.certify("device")))
	oldDevice.tls.ClientSessionCache = tls.NewLRUClientSessionCache(1) // resuming must not get round a new authority
	oldBearer, readers := n.as("any", issuer.token(nil)), map[string]visitor{}
	for _, entrance := range everyEntrance {
		readers[entrance] = oldDevice.visit(entrance, "t")
	}

	complaint := regexp.MustCompile(`"level":"(WARN|ERROR)".*(?i:pem|key|certificate)`)
	for _, file := range []string{ca.certFile, ca.keyFile, ca.caFile, issuer.keyFile} {
		good, err := os.ReadFile(file)
		check(t, err)
		check(t, os.WriteFile(file, []byte("nonsense"), 0o600))
		before := len(n.process.log())
		check(t, n.process.cmd.Process.Signal(syscall.SIGHUP))
		eventually(t, "the log complains of "+file, func() bool { return complaint.MatchString(n.process.log()[before:]) })
		oldDevice.expect("a certificate after a bad "+file, try, allowed)
		oldBearer.expect("a token after a bad "+file, try, allowed)
		check(t, os.WriteFile(file, good, 0o600))
	}
	equal(t, "the broker's names", guest.serverNames(), []string{"first"})

	ca.writeServer("second")
	writePEM(t, ca.caFile, "CERTIFICATE", newCA.root.Leaf.Raw)
	issuer.rotate()
	check(t, n.process.cmd.Process.Signal(syscall.SIGHUP))
	eventually(t, "every listener has the new certificate", func() bool { return slices.Equal(guest.serverNames(), []string{"second"}) })
	eventually(t, "the new key works", func() bool { return try(n.as("any", issuer.token(nil))) == granted })
	oldBearer.expect("the old key", try, badLogin)
	newDevice.expect("the new authority", try, allowed)
	oldDevice.expect("the old authority", try, hungUpOn)
	guest.announce("t")
	for entrance, reader := range readers {
		equal(t, "message on the open connection by "+entrance, reader.next(), "t")
	}
}

func TestTLSCertificateNamesTheUser(t *testing.T) {
	ca := newAuthority(t)
	n := ownBroker(t, slices.Concat(ca.serverFlags(), ca.trustFlags())...)
	guest, nobody := guestOf(&n.broker), n.as("", "")
	device, other := guest.confined("device", "^{username}$", ""), guest.confined("other", "^{username}$", "")
	guest.manage(http.MethodPut, texts{"password_hash": "", "tags": ""}, "users", device.user)
	expired := ca.issue(x509.Certificate{Subject: pkix.Name{CommonName: "device"}, NotAfter: time.Now().Add(-time.Hour)})
	certified := ca.clientNamed("device", "other")
	for _, tc := range []struct {
		name  string
		who   caller
		topic string
		want  verdicts
	}{
		{"common name", nobody.over(certified), "device", allowed},
		{"that user's rights", nobody.over(certified), "other", forbidden},
		{"first DNS name", nobody.over(ca.clientNamed("", "device", "other")), "device", allowed},
		{"no such user", nobody.over(ca.clientNamed("stranger")), "stranger", badLogin},
		{"a password comes first", other.over(certified), "other", allowed},
		{"a wrong password", device.withPassword("wrong").over(certified), "device", badLogin},
		{"a password alone", other.over(ca.client()), "other", allowed},
		{"another authority", nobody.over(ca.clientWith(newAuthority(t).certify("device"))), "device", hungUpOn},
		{"expired", nobody.over(ca.clientWith(expired)), "device", hungUpOn},
	} {
		tc.who.expectEverywhere(tc.name, tc.topic, tc.want)
	}
	nobody.over(ca.clientWith(tls.Certificate{})).expect("EXTERNAL with no certificate", publishing("amqp", "device"), badLogin)
	for _, entrance := range everyEntrance {
		if v := publishing(entrance, "other")(other.withPassword("").over(certified)); v == granted {
			t.Errorf("%s: a certificate and another's name with no password was taken for that other", entrance)
		}
	}

	plant := guest.newVHost("plant")
	plant.permit(device, "", ".*", "")
	observer := plant.mqtt().subscribe(1, "t")
	s, _ := nobody.over(certified).socket("mqtt")
	c := nobody.mqttOn(s, mqtt311)
	device.require("a vhost as the user name", c.verdictOn(mqtt311.connectFields(0x82, short(0), mqttString("id"), mqttString("plant:"))))
	c.publish(1, "t", "in the plant")
	observer.expectBodies("in the plant")
	guest.deleteUser(device)
	c.untilClosed()
}

func TestTLSCanRequireACertificate(t *testing.T) {
	ca := newAuthority(t)
	guest := guestOf(&ownBroker(t, slices.Concat(ca.serverFlags(), ca.trustFlags(), []string{"--tls-require-client-cert=true"})...).broker)
	guest.over(ca.client()).expectEverywhere("without", "t", hungUpOn)
	guest.over(ca.clientNamed("anyone")).expectEverywhere("with", "t", allowed)
}

func TestTLSCertificateOrTokenCanTieTheClientID(t *testing.T) {
	ca, issuer := newAuthority(t), newTokenIssuer(t)
	n := ownBroker(t, slices.Concat(ca.serverFlags(), ca.trustFlags(), issuer.flags(), []string{"--mqtt-tie-client-id=true"})...)
	fleet := guestOf(&n.broker).confined("fleet", `^lamps\.{client_id}$|^open$`, "")
	token := issuer.token(jwt.MapClaims{"sub": "bearer", "scope": "warren.write:%2F/amq.topic/lamps.{client_id}"})
	wrongID := verdicts{"mqtt3 0x02", "mqtt3 0x05", "mqtt5 0x85", "mqtt5 0x87"}
	for _, entrance := range []string{"mqtt3", "mqtt5", "web-mqtt"} {
		for name, device := range map[string]caller{"lamp": fleet.over(ca.clientNamed("lamp")), "bearer": n.as("any", token)} {
			tied := device.withSession(mqttLogin{id: name})
			tied.expect(entrance+": "+name+" in its own topic", publishing(entrance, "lamps/"+name), allowed)
			tied.expect(entrance+": "+name+" in another topic", publishing(entrance, "lamps/other"), forbidden)
			_, login := device.withSession(mqttLogin{id: "other"}).tryVisit(entrance)
			expectVerdict(t, entrance+": "+name+" with another id", login, wrongID)
		}
		untied := fleet.withSession(mqttLogin{id: "free"})
		untied.expect(entrance+": a password alone", publishing(entrance, "open"), allowed)
		untied.expect(entrance+": its id's topic", publishing(entrance, "lamps/free"), forbidden)
	}
	// A password can neither keep a device from its id nor take that from it.
	squatter := fleet.withSession(mqttStored("door"))
	squatter.mqtt().disconnect()
	fleet.over(ca.clientNamed("door")).withSession(mqttStored("door")).mqtt().disconnect()
	_, login := squatter.tryVisit("mqtt5")
	expectVerdict(t, "a password with a tied session's id", login, forbidden)
}
