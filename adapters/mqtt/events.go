package mqtt

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/core/address"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/internal/alias"
	"github.com/warrenmq/warren/protocols/mqtt"
)

type event struct {
	ClientID       string    `json:"client_id"`
	User           string    `json:"user"`
	Address        string    `json:"address"`
	Version        string    `json:"version"`
	KeepAlive      uint16    `json:"keep_alive"`
	SessionPresent *bool     `json:"session_present,omitempty"`
	Reason         string    `json:"reason,omitempty"`
	Time           time.Time `json:"time"`
}

var jsonContent = message.Properties{}.Append(message.ContentType, []byte("application/json"))

// enrol and retire are called while the connection holds its session, so that the
// events of one client id are in order.
func (c *connection) enrol(sessionPresent bool) {
	c.tally = c.tallyOf(c.client.Home())
	c.tally.add(c)
	c.announce("connected", event{SessionPresent: &sessionPresent})
}

func (c *connection) retire(cause error) {
	if c.tally == nil {
		return
	}
	c.tally.remove(c)
	reason := cause.Error()
	switch {
	case errors.Is(cause, errLeftWill):
		reason = errLeftWill.Error()
	case errors.Is(cause, transport.ErrGoodbye):
		reason = "normal"
	case errors.Is(cause, io.EOF):
		reason = "the connection was lost"
	}
	c.announce("disconnected", event{Reason: reason})
}

func (c *connection) announce(kind string, e event) {
	e.ClientID, e.User, e.Address, e.Version = c.clientID, c.client.User().Name(), c.conn.Address(), c.version.String()
	e.KeepAlive, e.Time = c.keepAlive, time.Now().UTC()
	body, _ := json.Marshal(e) // these types cannot fail
	// One level, in the syntax of any protocol, and legal in MQTT whatever the id holds.
	level := address.AppendEscaped(nil, alias.Bytes(c.clientID), func(b byte) bool {
		return b < ' ' || b == 0x7f || strings.IndexByte("/.+#*", b) >= 0
	})
	topic := mqtt.AppendText([]byte(core.SystemPrefix+"events/"+kind+"/"), level)
	if len(topic) > message.MaxKeySize {
		topic = []byte(strings.ToValidUTF8(string(topic[:message.MaxKeySize]), ""))
	}
	c.client.Announce(message.New(&message.Envelope{
		Exchange: alias.Bytes(message.TopicExchange), Key: topic, KeyIsTopic: true, Persistent: true, Properties: jsonContent,
	}, body))
	c.client.Flush()
}
