package amqp

// BasicQos limits unacknowledged deliveries.
type BasicQos struct {
	PrefetchSize  uint32
	PrefetchCount uint16
	Global        bool
}

// ID implements Method.
func (*BasicQos) ID() MethodID { return IDBasicQos }

func (m *BasicQos) fields(c *codec) {
	c.long(&m.PrefetchSize)
	c.short(&m.PrefetchCount)
	c.bit(&m.Global)
}

// BasicQosOk answers BasicQos.
type BasicQosOk struct{ noFields }

// ID implements Method.
func (*BasicQosOk) ID() MethodID { return IDBasicQosOk }

// BasicConsume starts a consumer.
type BasicConsume struct {
	Queue       string
	ConsumerTag string
	NoLocal     bool
	NoAck       bool
	Exclusive   bool
	NoWait      bool
	Arguments   Table
}

// ID implements Method.
func (*BasicConsume) ID() MethodID { return IDBasicConsume }

func (m *BasicConsume) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Queue)
	c.shortString(&m.ConsumerTag)
	c.bit(&m.NoLocal)
	c.bit(&m.NoAck)
	c.bit(&m.Exclusive)
	c.bit(&m.NoWait)
	c.table(&m.Arguments)
}

// BasicConsumeOk answers BasicConsume.
type BasicConsumeOk struct {
	ConsumerTag string
}

// ID implements Method.
func (*BasicConsumeOk) ID() MethodID { return IDBasicConsumeOk }

func (m *BasicConsumeOk) fields(c *codec) { c.shortString(&m.ConsumerTag) }

// BasicCancel ends a consumer. Either peer may send it.
type BasicCancel struct {
	ConsumerTag string
	NoWait      bool
}

// ID implements Method.
func (*BasicCancel) ID() MethodID { return IDBasicCancel }

func (m *BasicCancel) fields(c *codec) {
	c.shortString(&m.ConsumerTag)
	c.bit(&m.NoWait)
}

// BasicCancelOk answers BasicCancel.
type BasicCancelOk struct {
	ConsumerTag string
}

// ID implements Method.
func (*BasicCancelOk) ID() MethodID { return IDBasicCancelOk }

func (m *BasicCancelOk) fields(c *codec) { c.shortString(&m.ConsumerTag) }

// BasicPublish publishes the content that follows it.
type BasicPublish struct {
	Exchange   string
	RoutingKey string
	Mandatory  bool
	Immediate  bool
}

// ID implements Method.
func (*BasicPublish) ID() MethodID { return IDBasicPublish }

func (m *BasicPublish) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Exchange)
	c.shortString(&m.RoutingKey)
	c.bit(&m.Mandatory)
	c.bit(&m.Immediate)
}

// BasicReturn gives the content that follows it back to its publisher.
type BasicReturn struct {
	ReplyCode  ReplyCode
	ReplyText  string
	Exchange   string
	RoutingKey string
}

// ID implements Method.
func (*BasicReturn) ID() MethodID { return IDBasicReturn }

func (m *BasicReturn) fields(c *codec) {
	c.short((*uint16)(&m.ReplyCode))
	c.shortString(&m.ReplyText)
	c.shortString(&m.Exchange)
	c.shortString(&m.RoutingKey)
}

// BasicDeliver hands the content that follows it to a consumer.
type BasicDeliver struct {
	ConsumerTag string
	DeliveryTag uint64
	Redelivered bool
	Exchange    string
	RoutingKey  string
}

// ID implements Method.
func (*BasicDeliver) ID() MethodID { return IDBasicDeliver }

func (m *BasicDeliver) fields(c *codec) {
	c.shortString(&m.ConsumerTag)
	c.longLong(&m.DeliveryTag)
	c.bit(&m.Redelivered)
	c.shortString(&m.Exchange)
	c.shortString(&m.RoutingKey)
}

// BasicGet asks for one message.
type BasicGet struct {
	Queue string
	NoAck bool
}

// ID implements Method.
func (*BasicGet) ID() MethodID { return IDBasicGet }

func (m *BasicGet) fields(c *codec) {
	c.short(new(uint16))
	c.shortString(&m.Queue)
	c.bit(&m.NoAck)
}

// BasicGetOk answers BasicGet with the content that follows it.
type BasicGetOk struct {
	DeliveryTag  uint64
	Redelivered  bool
	Exchange     string
	RoutingKey   string
	MessageCount uint32
}

// ID implements Method.
func (*BasicGetOk) ID() MethodID { return IDBasicGetOk }

func (m *BasicGetOk) fields(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bit(&m.Redelivered)
	c.shortString(&m.Exchange)
	c.shortString(&m.RoutingKey)
	c.long(&m.MessageCount)
}

// BasicGetEmpty answers BasicGet when the queue is empty.
type BasicGetEmpty struct{}

// ID implements Method.
func (*BasicGetEmpty) ID() MethodID { return IDBasicGetEmpty }

func (*BasicGetEmpty) fields(c *codec) { c.shortString(new(string)) }

// BasicAck acknowledges deliveries or, from a server, confirms publishes.
type BasicAck struct {
	DeliveryTag uint64
	Multiple    bool
}

// ID implements Method.
func (*BasicAck) ID() MethodID { return IDBasicAck }

func (m *BasicAck) fields(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bit(&m.Multiple)
}

// BasicReject refuses one delivery.
type BasicReject struct {
	DeliveryTag uint64
	Requeue     bool
}

// ID implements Method.
func (*BasicReject) ID() MethodID { return IDBasicReject }

func (m *BasicReject) fields(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bit(&m.Requeue)
}

// BasicRecoverAsync is BasicRecover without an answer.
type BasicRecoverAsync struct {
	Requeue bool
}

// ID implements Method.
func (*BasicRecoverAsync) ID() MethodID { return IDBasicRecoverAsync }

func (m *BasicRecoverAsync) fields(c *codec) { c.bit(&m.Requeue) }

// BasicRecover asks for all unacknowledged messages again.
type BasicRecover struct {
	Requeue bool
}

// ID implements Method.
func (*BasicRecover) ID() MethodID { return IDBasicRecover }

func (m *BasicRecover) fields(c *codec) { c.bit(&m.Requeue) }

// BasicRecoverOk answers BasicRecover.
type BasicRecoverOk struct{ noFields }

// ID implements Method.
func (*BasicRecoverOk) ID() MethodID { return IDBasicRecoverOk }

// BasicNack refuses deliveries or, from a server, publishes.
type BasicNack struct {
	DeliveryTag uint64
	Multiple    bool
	Requeue     bool
}

// ID implements Method.
func (*BasicNack) ID() MethodID { return IDBasicNack }

func (m *BasicNack) fields(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bit(&m.Multiple)
	c.bit(&m.Requeue)
}
