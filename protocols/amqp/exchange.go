package amqp

// ExchangeDeclare creates an exchange or checks that it exists.
type ExchangeDeclare struct {
	Exchange   string
	Type       string
	Passive    bool
	Durable    bool
	AutoDelete bool
	Internal   bool
	NoWait     bool
	Arguments  Table
}

// ID implements Method.
func (*ExchangeDeclare) ID() MethodID { return IDExchangeDeclare }

func (m *ExchangeDeclare) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Exchange)
	c.shortString(&m.Type)
	c.bit(&m.Passive)
	c.bit(&m.Durable)
	c.bit(&m.AutoDelete)
	c.bit(&m.Internal)
	c.bit(&m.NoWait)
	c.table(&m.Arguments)
}

// ExchangeDeclareOk answers ExchangeDeclare.
type ExchangeDeclareOk struct{ noFields }

// ID implements Method.
func (*ExchangeDeclareOk) ID() MethodID { return IDExchangeDeclareOk }

// ExchangeDelete deletes an exchange.
type ExchangeDelete struct {
	Exchange string
	IfUnused bool
	NoWait   bool
}

// ID implements Method.
func (*ExchangeDelete) ID() MethodID { return IDExchangeDelete }

func (m *ExchangeDelete) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Exchange)
	c.bit(&m.IfUnused)
	c.bit(&m.NoWait)
}

// ExchangeDeleteOk answers ExchangeDelete.
type ExchangeDeleteOk struct{ noFields }

// ID implements Method.
func (*ExchangeDeleteOk) ID() MethodID { return IDExchangeDeleteOk }

// ExchangeBind binds one exchange to another.
type ExchangeBind struct {
	Destination string
	Source      string
	RoutingKey  string
	NoWait      bool
	Arguments   Table
}

// ID implements Method.
func (*ExchangeBind) ID() MethodID { return IDExchangeBind }

func (m *ExchangeBind) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Destination)
	c.shortString(&m.Source)
	c.shortString(&m.RoutingKey)
	c.bit(&m.NoWait)
	c.table(&m.Arguments)
}

// ExchangeBindOk answers ExchangeBind.
type ExchangeBindOk struct{ noFields }

// ID implements Method.
func (*ExchangeBindOk) ID() MethodID { return IDExchangeBindOk }

// ExchangeUnbind undoes ExchangeBind.
type ExchangeUnbind ExchangeBind

// ID implements Method.
func (*ExchangeUnbind) ID() MethodID { return IDExchangeUnbind }

func (m *ExchangeUnbind) fields(c *codec) { (*ExchangeBind)(m).fields(c) }

// ExchangeUnbindOk answers ExchangeUnbind.
type ExchangeUnbindOk struct{ noFields }

// ID implements Method.
func (*ExchangeUnbindOk) ID() MethodID { return IDExchangeUnbindOk }
