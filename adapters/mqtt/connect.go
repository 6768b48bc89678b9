package mqtt

import (
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/protocols/mqtt"
)

var errTakenOver = errors.New("another connection took over the client id")

func (c *connection) connect(frame mqtt.Frame) error {
	packet, err := mqtt.DecodeConnect(frame)
	switch {
	case errors.Is(err, mqtt.ErrUnsupportedVersion):
		return c.refuse(mqtt.RefusedProtocolVersion, err)
	case err != nil:
		return err
	case packet.ClientID == "" && !packet.CleanSession:
		return c.refuse(mqtt.RefusedIdentifier, errors.New("a stored session needs a client id")) // [MQTT-3.1.3-8]
	case packet.ClientID == "":
		packet.ClientID = rand.Text()
	}
	var will *message.Message
	if packet.Will != nil {
		if will, err = c.newMessage([]byte(packet.Will.Topic), packet.Will.Payload, packet.Will.QoS); err != nil {
			return err
		}
	}
	if c.client, err = c.logIn(&packet); err != nil {
		return c.refuse(mqtt.RefusedCredentials, err)
	}
	c.identity = identity{c.client.VHost(), packet.ClientID}
	c.registry.claim(c)
	present, err := c.openSession(packet.CleanSession)
	if err == nil {
		err = c.client.Sync()
	}
	if err != nil {
		return c.refuse(mqtt.RefusedServerUnavailable, err)
	}
	c.will = will
	c.conn.Established(time.Duration(packet.KeepAlive) * time.Second * 3 / 2) // [MQTT-3.1.2-24]
	c.conn.Write(mqtt.Connack{SessionPresent: present}.Append)
	c.resume()
	return nil
}

func (c *connection) refuse(code mqtt.ReturnCode, cause error) error {
	c.conn.Write(mqtt.Connack{Code: code}.Append)
	return cause
}

// logIn takes the vhost from a user name of the form "vhost:user".
func (c *connection) logIn(packet *mqtt.Connect) (*core.Client, error) {
	login := core.Login{
		User: packet.Username, Password: packet.Password, Anonymous: !packet.HasUsername, Loopback: c.conn.Loopback(),
	}
	vhost := core.DefaultVHost
	if colon := strings.LastIndexByte(login.User, ':'); colon >= 0 {
		vhost, login.User = login.User[:colon], login.User[colon+1:]
	}
	user, err := c.env.Broker.Authenticate(login)
	if err != nil {
		return nil, err
	}
	return c.env.Broker.Connect(user, vhost)
}

type identity struct{ vhost, clientID string }

// registry knows which connection holds each client id.
type registry struct {
	mu      sync.Mutex
	holders map[identity]*connection
}

// claim ends the connection that has c's id [MQTT-3.1.4-2], and waits until it
// has cleaned up, so that the old one can never touch the new one's session.
func (r *registry) claim(c *connection) {
	c.released = make(chan struct{})
	r.mu.Lock()
	previous := r.holders[c.identity]
	r.holders[c.identity] = c
	r.mu.Unlock()
	if previous != nil {
		previous.conn.Interrupt(errTakenOver)
		<-previous.released
	}
}

func (r *registry) release(c *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holders[c.identity] == c {
		delete(r.holders, c.identity)
	}
	close(c.released)
}
