package amqp

// ChannelOpen opens the channel that it is sent on.
type ChannelOpen struct{}

// ID implements Method.
func (*ChannelOpen) ID() MethodID { return IDChannelOpen }

func (*ChannelOpen) fields(c *codec) { c.shortString(new(string)) }

// ChannelOpenOk answers ChannelOpen.
type ChannelOpenOk struct{}

// ID implements Method.
func (*ChannelOpenOk) ID() MethodID { return IDChannelOpenOk }

func (*ChannelOpenOk) fields(c *codec) { c.longString(new(string)) }

// ChannelFlow pauses or resumes the peer's content.
type ChannelFlow struct {
	Active bool
}

// ID implements Method.
func (*ChannelFlow) ID() MethodID { return IDChannelFlow }

func (m *ChannelFlow) fields(c *codec) { c.bit(&m.Active) }

// ChannelFlowOk answers ChannelFlow.
type ChannelFlowOk struct {
	Active bool
}

// ID implements Method.
func (*ChannelFlowOk) ID() MethodID { return IDChannelFlowOk }

func (m *ChannelFlowOk) fields(c *codec) { c.bit(&m.Active) }

// ChannelClose ends a channel. Cause is the method at fault, or zero.
type ChannelClose struct {
	ReplyCode ReplyCode
	ReplyText string
	Cause     MethodID
}

// ID implements Method.
func (*ChannelClose) ID() MethodID { return IDChannelClose }

func (m *ChannelClose) fields(c *codec) {
	c.short((*uint16)(&m.ReplyCode))
	c.shortString(&m.ReplyText)
	c.long((*uint32)(&m.Cause))
}

// ChannelCloseOk answers ChannelClose.
type ChannelCloseOk struct{ noFields }

// ID implements Method.
func (*ChannelCloseOk) ID() MethodID { return IDChannelCloseOk }

// AccessRequest is a relic of AMQP 0-8 that RabbitMQ still answers.
type AccessRequest struct {
	Realm     string
	Exclusive bool
	Passive   bool
	Active    bool
	Write     bool
	Read      bool
}

// ID implements Method.
func (*AccessRequest) ID() MethodID { return IDAccessRequest }

func (m *AccessRequest) fields(c *codec) {
	c.shortString(&m.Realm)
	c.bit(&m.Exclusive)
	c.bit(&m.Passive)
	c.bit(&m.Active)
	c.bit(&m.Write)
	c.bit(&m.Read)
}

// AccessRequestOk answers AccessRequest.
type AccessRequestOk struct {
	Ticket uint16
}

// ID implements Method.
func (*AccessRequestOk) ID() MethodID { return IDAccessRequestOk }

func (m *AccessRequestOk) fields(c *codec) { c.short(&m.Ticket) }

// ConfirmSelect turns on publisher confirms.
type ConfirmSelect struct {
	NoWait bool
}

// ID implements Method.
func (*ConfirmSelect) ID() MethodID { return IDConfirmSelect }

func (m *ConfirmSelect) fields(c *codec) { c.bit(&m.NoWait) }

// ConfirmSelectOk answers ConfirmSelect.
type ConfirmSelectOk struct{ noFields }

// ID implements Method.
func (*ConfirmSelectOk) ID() MethodID { return IDConfirmSelectOk }

// TxSelect makes a channel transactional.
type TxSelect struct{ noFields }

// ID implements Method.
func (*TxSelect) ID() MethodID { return IDTxSelect }

// TxSelectOk answers TxSelect.
type TxSelectOk struct{ noFields }

// ID implements Method.
func (*TxSelectOk) ID() MethodID { return IDTxSelectOk }

// TxCommit commits the transaction.
type TxCommit struct{ noFields }

// ID implements Method.
func (*TxCommit) ID() MethodID { return IDTxCommit }

// TxCommitOk answers TxCommit.
type TxCommitOk struct{ noFields }

// ID implements Method.
func (*TxCommitOk) ID() MethodID { return IDTxCommitOk }

// TxRollback abandons the transaction.
type TxRollback struct{ noFields }

// ID implements Method.
func (*TxRollback) ID() MethodID { return IDTxRollback }

// TxRollbackOk answers TxRollback.
type TxRollbackOk struct{ noFields }

// ID implements Method.
func (*TxRollbackOk) ID() MethodID { return IDTxRollbackOk }
