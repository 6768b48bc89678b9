package amqp

// QueueDeclare creates a queue or checks that it exists.
type QueueDeclare struct {
	Queue      string
	Passive    bool
	Durable    bool
	Exclusive  bool
	AutoDelete bool
	NoWait     bool
	Arguments  Table
}

// ID implements Method.
func (*QueueDeclare) ID() MethodID { return IDQueueDeclare }

func (m *QueueDeclare) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Queue)
	c.bit(&m.Passive)
	c.bit(&m.Durable)
	c.bit(&m.Exclusive)
	c.bit(&m.AutoDelete)
	c.bit(&m.NoWait)
	c.table(&m.Arguments)
}

// QueueDeclareOk answers QueueDeclare.
type QueueDeclareOk struct {
	Queue         string
	MessageCount  uint32
	ConsumerCount uint32
}

// ID implements Method.
func (*QueueDeclareOk) ID() MethodID { return IDQueueDeclareOk }

func (m *QueueDeclareOk) fields(c *codec) {
	c.shortString(&m.Queue)
	c.long(&m.MessageCount)
	c.long(&m.ConsumerCount)
}

// QueueBind binds a queue to an exchange.
type QueueBind struct {
	Queue      string
	Exchange   string
	RoutingKey string
	NoWait     bool
	Arguments  Table
}

// ID implements Method.
func (*QueueBind) ID() MethodID { return IDQueueBind }

func (m *QueueBind) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Queue)
	c.shortString(&m.Exchange)
	c.shortString(&m.RoutingKey)
	c.bit(&m.NoWait)
	c.table(&m.Arguments)
}

// QueueBindOk answers QueueBind.
type QueueBindOk struct{ noFields }

// ID implements Method.
func (*QueueBindOk) ID() MethodID { return IDQueueBindOk }

// QueuePurge drops a queue's ready messages.
type QueuePurge struct {
	Queue  string
	NoWait bool
}

// ID implements Method.
func (*QueuePurge) ID() MethodID { return IDQueuePurge }

func (m *QueuePurge) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Queue)
	c.bit(&m.NoWait)
}

// QueuePurgeOk answers QueuePurge.
type QueuePurgeOk struct {
	MessageCount uint32
}

// ID implements Method.
func (*QueuePurgeOk) ID() MethodID { return IDQueuePurgeOk }

func (m *QueuePurgeOk) fields(c *codec) { c.long(&m.MessageCount) }

// QueueDelete deletes a queue.
type QueueDelete struct {
	Queue    string
	IfUnused bool
	IfEmpty  bool
	NoWait   bool
}

// ID implements Method.
func (*QueueDelete) ID() MethodID { return IDQueueDelete }

func (m *QueueDelete) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Queue)
	c.bit(&m.IfUnused)
	c.bit(&m.IfEmpty)
	c.bit(&m.NoWait)
}

// QueueDeleteOk answers QueueDelete.
type QueueDeleteOk struct {
	MessageCount uint32
}

// ID implements Method.
func (*QueueDeleteOk) ID() MethodID { return IDQueueDeleteOk }

func (m *QueueDeleteOk) fields(c *codec) { c.long(&m.MessageCount) }

// QueueUnbind undoes QueueBind.
type QueueUnbind struct {
	Queue      string
	Exchange   string
	RoutingKey string
	Arguments  Table
}

// ID implements Method.
func (*QueueUnbind) ID() MethodID { return IDQueueUnbind }

func (m *QueueUnbind) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Queue)
	c.shortString(&m.Exchange)
	c.shortString(&m.RoutingKey)
	c.table(&m.Arguments)
}

// QueueUnbindOk answers QueueUnbind.
type QueueUnbindOk struct{ noFields }

// ID implements Method.
func (*QueueUnbindOk) ID() MethodID { return IDQueueUnbindOk }
