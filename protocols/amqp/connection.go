package amqp

// ConnectionStart offers the server's properties and login mechanisms.
type ConnectionStart struct {
	VersionMajor     uint8
	VersionMinor     uint8
	ServerProperties Table
	Mechanisms       string
	Locales          string
}

// ID implements Method.
func (*ConnectionStart) ID() MethodID { return IDConnectionStart }

func (m *ConnectionStart) fields(c *codec) {
	c.octet(&m.VersionMajor)
	c.octet(&m.VersionMinor)
	c.table(&m.ServerProperties)
	c.longString(&m.Mechanisms)
	c.longString(&m.Locales)
}

// ConnectionStartOk picks a mechanism and logs in.
type ConnectionStartOk struct {
	ClientProperties Table
	Mechanism        string
	Response         string
	Locale           string
}

// ID implements Method.
func (*ConnectionStartOk) ID() MethodID { return IDConnectionStartOk }

func (m *ConnectionStartOk) fields(c *codec) {
	c.table(&m.ClientProperties)
	c.shortString(&m.Mechanism)
	c.longString(&m.Response)
	c.shortString(&m.Locale)
}

// ConnectionSecure carries a SASL challenge.
type ConnectionSecure struct {
	Challenge string
}

// ID implements Method.
func (*ConnectionSecure) ID() MethodID { return IDConnectionSecure }

func (m *ConnectionSecure) fields(c *codec) { c.longString(&m.Challenge) }

// ConnectionSecureOk answers ConnectionSecure.
type ConnectionSecureOk struct {
	Response string
}

// ID implements Method.
func (*ConnectionSecureOk) ID() MethodID { return IDConnectionSecureOk }

func (m *ConnectionSecureOk) fields(c *codec) { c.longString(&m.Response) }

// ConnectionTune proposes limits, and the heartbeat in seconds.
type ConnectionTune struct {
	ChannelMax uint16
	FrameMax   uint32
	Heartbeat  uint16
}

// ID implements Method.
func (*ConnectionTune) ID() MethodID { return IDConnectionTune }

func (m *ConnectionTune) fields(c *codec) {
	c.short(&m.ChannelMax)
	c.long(&m.FrameMax)
	c.short(&m.Heartbeat)
}

// ConnectionTuneOk answers ConnectionTune.
type ConnectionTuneOk struct {
	ChannelMax uint16
	FrameMax   uint32
	Heartbeat  uint16
}

// ID implements Method.
func (*ConnectionTuneOk) ID() MethodID { return IDConnectionTuneOk }

func (m *ConnectionTuneOk) fields(c *codec) {
	c.short(&m.ChannelMax)
	c.long(&m.FrameMax)
	c.short(&m.Heartbeat)
}

// ConnectionOpen selects a virtual host.
type ConnectionOpen struct {
	VirtualHost string
}

// ID implements Method.
func (*ConnectionOpen) ID() MethodID { return IDConnectionOpen }

func (m *ConnectionOpen) fields(c *codec) {
	c.shortString(&m.VirtualHost)
	c.shortString(new(string))
	c.octet(new(uint8))
}

// ConnectionOpenOk answers ConnectionOpen.
type ConnectionOpenOk struct{}

// ID implements Method.
func (*ConnectionOpenOk) ID() MethodID { return IDConnectionOpenOk }

func (*ConnectionOpenOk) fields(c *codec) { c.shortString(new(string)) }

// ConnectionClose ends the connection. Cause is the method at fault, or zero.
type ConnectionClose struct {
	ReplyCode ReplyCode
	ReplyText string
	Cause     MethodID
}

// ID implements Method.
func (*ConnectionClose) ID() MethodID { return IDConnectionClose }

func (m *ConnectionClose) fields(c *codec) {
	c.short((*uint16)(&m.ReplyCode))
	c.shortString(&m.ReplyText)
	c.long((*uint32)(&m.Cause))
}

// ConnectionCloseOk answers ConnectionClose.
type ConnectionCloseOk struct{ noFields }

// ID implements Method.
func (*ConnectionCloseOk) ID() MethodID { return IDConnectionCloseOk }

// ConnectionBlocked says that the server has stopped taking messages.
type ConnectionBlocked struct {
	Reason string
}

// ID implements Method.
func (*ConnectionBlocked) ID() MethodID { return IDConnectionBlocked }

func (m *ConnectionBlocked) fields(c *codec) { c.shortString(&m.Reason) }

// ConnectionUnblocked lifts ConnectionBlocked.
type ConnectionUnblocked struct{ noFields }

// ID implements Method.
func (*ConnectionUnblocked) ID() MethodID { return IDConnectionUnblocked }

// ConnectionUpdateSecret renews a credential that expires.
type ConnectionUpdateSecret struct {
	NewSecret string
	Reason    string
}

// ID implements Method.
func (*ConnectionUpdateSecret) ID() MethodID { return IDConnectionUpdateSecret }

func (m *ConnectionUpdateSecret) fields(c *codec) {
	c.longString(&m.NewSecret)
	c.shortString(&m.Reason)
}

// ConnectionUpdateSecretOk answers ConnectionUpdateSecret.
type ConnectionUpdateSecretOk struct{ noFields }

// ID implements Method.
func (*ConnectionUpdateSecretOk) ID() MethodID { return IDConnectionUpdateSecretOk }
