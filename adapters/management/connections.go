package management

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/access"
)

var connectionRoutes = []route{
	{get, "connections", managers, listConnections},
	{get, "vhosts/:vhost/connections", managers, listConnections},
	{get, "connections/:connection", managers, onConnection(getConnection)},
	{remove, "connections/:connection", managers, onConnection(closeConnection)},
	{get, "connections/:connection/sessions", managers, onConnection(listAMQP10Sessions)},
	{get, "connections/username/:user", managers, listConnectionsOfUser},
	{remove, "connections/username/:user", managers, closeConnectionsOfUser},
}

var errOthersClient = notAuthorised("User not authorised to access object")

// overseers returns the tags that let a call reach other users' clients.
func (c *call) overseers() []string {
	if c.Request().Method == remove {
		return administrators
	}
	return monitors
}

func (c *call) oversees(user *access.User) bool {
	return user.ID() == c.user.ID() || c.user.HasTag(c.overseers()...)
}

// connections returns those that the user oversees, in the path's vhost if it has one.
func (c *call) connections(allowed func(vhost string) bool) (_ []*transport.Connection, err error) {
	var only *core.VHost
	if c.has("vhost") {
		if only, err = c.vhost(allowed); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(transport.Connections(c.broker), func(conn *transport.Connection) bool {
		return only != nil && conn.Client.Home() != only || !c.oversees(conn.Client.User())
	}), nil
}

func (c *call) connection(name string) (*transport.Connection, error) {
	switch conn := transport.FindConnection(c.broker, name); {
	case conn == nil:
		return nil, errNotFound
	case !c.oversees(conn.Client.User()):
		return nil, errOthersClient
	default:
		return conn, nil
	}
}

func onConnection(handle func(*call, *transport.Connection) error) func(*call) error {
	return func(c *call) error {
		conn, err := c.connection(c.Param("connection"))
		if err != nil {
			return err
		}
		return handle(c, conn)
	}
}

func (c *call) connectionsOfUser() ([]*transport.Connection, error) {
	name := c.Param("user")
	if name != c.user.Name() && !c.user.HasTag(c.overseers()...) {
		return nil, errOthersClient
	}
	all, err := c.connections(nil)
	return slices.DeleteFunc(all, func(conn *transport.Connection) bool { return conn.Client.User().Name() != name }), err
}

// answerConnections also finds them by what a person knows them by.
func (c *call) answerConnections(all []*transport.Connection, describe func(*transport.Connection) object) error {
	return answerList(c, all, func(conn *transport.Connection) (string, string) { return conn.Client.VHost(), conn.Name() }, describe,
		func(conn *transport.Connection) string { return conn.Client.User().Name() },
		func(conn *transport.Connection) string {
			terms := conn.Terms()
			return cmp.Or(terms.ClientID, terms.GivenName())
		})
}

func listConnections(c *call) error {
	all, err := c.connections(c.looksInto)
	if err != nil {
		return err
	}
	return c.answerConnections(all, c.describeConnection)
}

func listConnectionsOfUser(c *call) error {
	all, err := c.connectionsOfUser()
	if err != nil {
		return err
	}
	return c.answerConnections(all, c.identifyConnection)
}

func getConnection(c *call, conn *transport.Connection) error {
	return c.answer(append(c.describeConnection(conn), field{"consumer_details", c.describeConsumers(conn.Client.Consumers())}))
}

func listAMQP10Sessions(*call, *transport.Connection) error {
	return badRequest("connection does not use AMQP 1.0")
}

func closeConnection(c *call, conn *transport.Connection) error { return c.dismiss(conn) }

func closeConnectionsOfUser(c *call) error {
	all, err := c.connectionsOfUser()
	if err != nil {
		return err
	}
	return c.dismiss(all...)
}

func (c *call) dismiss(connections ...*transport.Connection) error {
	// The default is RabbitMQ's, which clients look for.
	reason := strings.ToValidUTF8(cmp.Or(c.Request().Header.Get("X-Reason"), "Closed via management plugin"), "\uFFFD")
	for _, conn := range connections {
		conn.Close(fmt.Sprintf("%.200s", reason))
	}
	return c.answerChange(false, nil)
}

func (c *call) identifyConnection(conn *transport.Connection) object {
	return object{{"name", conn.Name()}, {"vhost", conn.Client.VHost()}, {"user", conn.Client.User().Name()}, {"node", c.api.env.Node.Name}}
}

func describePeer(conn *transport.Connection) object {
	peer := conn.Peer()
	return object{{"peer_host", peer.Addr().String()}, {"peer_port", int(peer.Port())}}
}

func (c *call) describeConnection(conn *transport.Connection) object {
	if !c.wantsStats() {
		return c.identifyConnection(conn)
	}
	terms, link, local := conn.Terms(), conn.Link(), conn.Local()
	described := slices.Concat(c.identifyConnection(conn), describePeer(conn), object{
		{"host", local.Addr().String()}, {"port", int(local.Port())}, {"type", "network"}, {"protocol", link.Protocol(&terms)},
		{"state", c.stateOf(&link)}, {"connected_at", conn.Since}, {"user_who_performed_action", conn.Client.User().Name()},
		{"auth_mechanism", terms.Mechanism}, {"client_properties", terms.Properties},
		{"timeout", terms.Timeout}, {"frame_max", terms.FrameMax}, {"channel_max", terms.ChannelMax},
		{"channels", lazy(func() any { return len(conn.Channels()) })},
		{"recv_cnt", int64(link.Reads)}, {"send_cnt", int64(link.Writes)}, {"send_pend", link.Pending},
	}, describeTLS(link.TLS), c.stats(bytesPanel, readBytes(conn)))
	if name := terms.GivenName(); name != "" {
		described = append(described, field{"user_provided_name", name})
	}
	if terms.ClientID != "" {
		described = append(described, field{"client_id", terms.ClientID})
	}
	if conn.Family() != "amqp" {
		described = append(described, field{"subscriptions", lazy(func() any { return conn.Subscriptions() })})
	}
	return c.appendMessageStats(described, trafficPanel, readMeters(conn)...)
}

func (c *call) stateOf(link *transport.Link) string {
	switch {
	case link.Closing:
		return "closing"
	case link.Blocked:
		return "blocked"
	case c.broker.Alarm() != nil:
		return "blocking" // it would be, if it published
	}
	return "running"
}

func describeTLS(state *tls.ConnectionState) object {
	var protocol, cipher, hash, keyExchange, subject, issuer, validity string
	if state != nil {
		protocol, cipher = strings.Replace(tls.VersionName(state.Version), "TLS ", "tlsv", 1), tls.CipherSuiteName(state.CipherSuite)
		hash, keyExchange = strings.ToLower(cipher[strings.LastIndexByte(cipher, '_')+1:]), state.CurveID.String()
	}
	if state != nil && len(state.PeerCertificates) > 0 {
		subject, issuer, validity = describeCertificate(state.PeerCertificates[0])
	}
	return object{
		{"ssl", state != nil}, {"ssl_protocol", orNull(protocol)}, {"ssl_cipher", orNull(cipher)}, {"ssl_hash", orNull(hash)}, {"ssl_key_exchange", orNull(keyExchange)},
		{"peer_cert_subject", orNull(subject)}, {"peer_cert_issuer", orNull(issuer)}, {"peer_cert_validity", orNull(validity)},
	}
}

func describeCertificate(c *x509.Certificate) (subject, issuer, validity string) {
	return c.Subject.String(), c.Issuer.String(), c.NotBefore.UTC().Format(time.RFC3339) + " - " + c.NotAfter.UTC().Format(time.RFC3339)
}
