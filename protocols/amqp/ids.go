package amqp

import "fmt"

// MethodID is a method's class in the high half and its number in the low half.
type MethodID uint32

// ClassBasic is the only class that carries content.
const ClassBasic = 60

// The ID of each method.
const (
	IDConnectionStart          MethodID = 10<<16 | 10
	IDConnectionStartOk        MethodID = 10<<16 | 11
	IDConnectionSecure         MethodID = 10<<16 | 20
	IDConnectionSecureOk       MethodID = 10<<16 | 21
	IDConnectionTune           MethodID = 10<<16 | 30
	IDConnectionTuneOk         MethodID = 10<<16 | 31
	IDConnectionOpen           MethodID = 10<<16 | 40
	IDConnectionOpenOk         MethodID = 10<<16 | 41
	IDConnectionClose          MethodID = 10<<16 | 50
	IDConnectionCloseOk        MethodID = 10<<16 | 51
	IDConnectionBlocked        MethodID = 10<<16 | 60
	IDConnectionUnblocked      MethodID = 10<<16 | 61
	IDConnectionUpdateSecret   MethodID = 10<<16 | 70
	IDConnectionUpdateSecretOk MethodID = 10<<16 | 71

	IDChannelOpen    MethodID = 20<<16 | 10
	IDChannelOpenOk  MethodID = 20<<16 | 11
	IDChannelFlow    MethodID = 20<<16 | 20
	IDChannelFlowOk  MethodID = 20<<16 | 21
	IDChannelClose   MethodID = 20<<16 | 40
	IDChannelCloseOk MethodID = 20<<16 | 41

	IDAccessRequest   MethodID = 30<<16 | 10
	IDAccessRequestOk MethodID = 30<<16 | 11

	IDExchangeDeclare   MethodID = 40<<16 | 10
	IDExchangeDeclareOk MethodID = 40<<16 | 11
	IDExchangeDelete    MethodID = 40<<16 | 20
	IDExchangeDeleteOk  MethodID = 40<<16 | 21
	IDExchangeBind      MethodID = 40<<16 | 30
	IDExchangeBindOk    MethodID = 40<<16 | 31
	IDExchangeUnbind    MethodID = 40<<16 | 40
	IDExchangeUnbindOk  MethodID = 40<<16 | 51

	IDQueueDeclare   MethodID = 50<<16 | 10
	IDQueueDeclareOk MethodID = 50<<16 | 11
	IDQueueBind      MethodID = 50<<16 | 20
	IDQueueBindOk    MethodID = 50<<16 | 21
	IDQueuePurge     MethodID = 50<<16 | 30
	IDQueuePurgeOk   MethodID = 50<<16 | 31
	IDQueueDelete    MethodID = 50<<16 | 40
	IDQueueDeleteOk  MethodID = 50<<16 | 41
	IDQueueUnbind    MethodID = 50<<16 | 50
	IDQueueUnbindOk  MethodID = 50<<16 | 51

	IDBasicQos          MethodID = 60<<16 | 10
	IDBasicQosOk        MethodID = 60<<16 | 11
	IDBasicConsume      MethodID = 60<<16 | 20
	IDBasicConsumeOk    MethodID = 60<<16 | 21
	IDBasicCancel       MethodID = 60<<16 | 30
	IDBasicCancelOk     MethodID = 60<<16 | 31
	IDBasicPublish      MethodID = 60<<16 | 40
	IDBasicReturn       MethodID = 60<<16 | 50
	IDBasicDeliver      MethodID = 60<<16 | 60
	IDBasicGet          MethodID = 60<<16 | 70
	IDBasicGetOk        MethodID = 60<<16 | 71
	IDBasicGetEmpty     MethodID = 60<<16 | 72
	IDBasicAck          MethodID = 60<<16 | 80
	IDBasicReject       MethodID = 60<<16 | 90
	IDBasicRecoverAsync MethodID = 60<<16 | 100
	IDBasicRecover      MethodID = 60<<16 | 110
	IDBasicRecoverOk    MethodID = 60<<16 | 111
	IDBasicNack         MethodID = 60<<16 | 120

	IDConfirmSelect   MethodID = 85<<16 | 10
	IDConfirmSelectOk MethodID = 85<<16 | 11

	IDTxSelect     MethodID = 90<<16 | 10
	IDTxSelectOk   MethodID = 90<<16 | 11
	IDTxCommit     MethodID = 90<<16 | 20
	IDTxCommitOk   MethodID = 90<<16 | 21
	IDTxRollback   MethodID = 90<<16 | 30
	IDTxRollbackOk MethodID = 90<<16 | 31
)

var methods = map[MethodID]struct {
	name  string
	blank func() Method
}{
	IDConnectionStart:          {"connection.start", blank[ConnectionStart]},
	IDConnectionStartOk:        {"connection.start-ok", blank[ConnectionStartOk]},
	IDConnectionSecure:         {"connection.secure", blank[ConnectionSecure]},
	IDConnectionSecureOk:       {"connection.secure-ok", blank[ConnectionSecureOk]},
	IDConnectionTune:           {"connection.tune", blank[ConnectionTune]},
	IDConnectionTuneOk:         {"connection.tune-ok", blank[ConnectionTuneOk]},
	IDConnectionOpen:           {"connection.open", blank[ConnectionOpen]},
	IDConnectionOpenOk:         {"connection.open-ok", blank[ConnectionOpenOk]},
	IDConnectionClose:          {"connection.close", blank[ConnectionClose]},
	IDConnectionCloseOk:        {"connection.close-ok", blank[ConnectionCloseOk]},
	IDConnectionBlocked:        {"connection.blocked", blank[ConnectionBlocked]},
	IDConnectionUnblocked:      {"connection.unblocked", blank[ConnectionUnblocked]},
	IDConnectionUpdateSecret:   {"connection.update-secret", blank[ConnectionUpdateSecret]},
	IDConnectionUpdateSecretOk: {"connection.update-secret-ok", blank[ConnectionUpdateSecretOk]},
	IDChannelOpen:              {"channel.open", blank[ChannelOpen]},
	IDChannelOpenOk:            {"channel.open-ok", blank[ChannelOpenOk]},
	IDChannelFlow:              {"channel.flow", blank[ChannelFlow]},
	IDChannelFlowOk:            {"channel.flow-ok", blank[ChannelFlowOk]},
	IDChannelClose:             {"channel.close", blank[ChannelClose]},
	IDChannelCloseOk:           {"channel.close-ok", blank[ChannelCloseOk]},
	IDAccessRequest:            {"access.request", blank[AccessRequest]},
	IDAccessRequestOk:          {"access.request-ok", blank[AccessRequestOk]},
	IDExchangeDeclare:          {"exchange.declare", blank[ExchangeDeclare]},
	IDExchangeDeclareOk:        {"exchange.declare-ok", blank[ExchangeDeclareOk]},
	IDExchangeDelete:           {"exchange.delete", blank[ExchangeDelete]},
	IDExchangeDeleteOk:         {"exchange.delete-ok", blank[ExchangeDeleteOk]},
	IDExchangeBind:             {"exchange.bind", blank[ExchangeBind]},
	IDExchangeBindOk:           {"exchange.bind-ok", blank[ExchangeBindOk]},
	IDExchangeUnbind:           {"exchange.unbind", blank[ExchangeUnbind]},
	IDExchangeUnbindOk:         {"exchange.unbind-ok", blank[ExchangeUnbindOk]},
	IDQueueDeclare:             {"queue.declare", blank[QueueDeclare]},
	IDQueueDeclareOk:           {"queue.declare-ok", blank[QueueDeclareOk]},
	IDQueueBind:                {"queue.bind", blank[QueueBind]},
	IDQueueBindOk:              {"queue.bind-ok", blank[QueueBindOk]},
	IDQueuePurge:               {"queue.purge", blank[QueuePurge]},
	IDQueuePurgeOk:             {"queue.purge-ok", blank[QueuePurgeOk]},
	IDQueueDelete:              {"queue.delete", blank[QueueDelete]},
	IDQueueDeleteOk:            {"queue.delete-ok", blank[QueueDeleteOk]},
	IDQueueUnbind:              {"queue.unbind", blank[QueueUnbind]},
	IDQueueUnbindOk:            {"queue.unbind-ok", blank[QueueUnbindOk]},
	IDBasicQos:                 {"basic.qos", blank[BasicQos]},
	IDBasicQosOk:               {"basic.qos-ok", blank[BasicQosOk]},
	IDBasicConsume:             {"basic.consume", blank[BasicConsume]},
	IDBasicConsumeOk:           {"basic.consume-ok", blank[BasicConsumeOk]},
	IDBasicCancel:              {"basic.cancel", blank[BasicCancel]},
	IDBasicCancelOk:            {"basic.cancel-ok", blank[BasicCancelOk]},
	IDBasicPublish:             {"basic.publish", blank[BasicPublish]},
	IDBasicReturn:              {"basic.return", blank[BasicReturn]},
	IDBasicDeliver:             {"basic.deliver", blank[BasicDeliver]},
	IDBasicGet:                 {"basic.get", blank[BasicGet]},
	IDBasicGetOk:               {"basic.get-ok", blank[BasicGetOk]},
	IDBasicGetEmpty:            {"basic.get-empty", blank[BasicGetEmpty]},
	IDBasicAck:                 {"basic.ack", blank[BasicAck]},
	IDBasicReject:              {"basic.reject", blank[BasicReject]},
	IDBasicRecoverAsync:        {"basic.recover-async", blank[BasicRecoverAsync]},
	IDBasicRecover:             {"basic.recover", blank[BasicRecover]},
	IDBasicRecoverOk:           {"basic.recover-ok", blank[BasicRecoverOk]},
	IDBasicNack:                {"basic.nack", blank[BasicNack]},
	IDConfirmSelect:            {"confirm.select", blank[ConfirmSelect]},
	IDConfirmSelectOk:          {"confirm.select-ok", blank[ConfirmSelectOk]},
	IDTxSelect:                 {"tx.select", blank[TxSelect]},
	IDTxSelectOk:               {"tx.select-ok", blank[TxSelectOk]},
	IDTxCommit:                 {"tx.commit", blank[TxCommit]},
	IDTxCommitOk:               {"tx.commit-ok", blank[TxCommitOk]},
	IDTxRollback:               {"tx.rollback", blank[TxRollback]},
	IDTxRollbackOk:             {"tx.rollback-ok", blank[TxRollbackOk]},
}

func blank[T any, P interface {
	*T
	Method
}]() Method {
	return P(new(T))
}

// Class returns the class number.
func (id MethodID) Class() uint16 { return uint16(id >> 16) }

// Method returns the method's number within its class.
func (id MethodID) Method() uint16 { return uint16(id) }

// String returns a name such as "queue.declare", or both numbers if there is none.
func (id MethodID) String() string {
	if m, ok := methods[id]; ok {
		return m.name
	}
	return fmt.Sprintf("%d.%d", id.Class(), id.Method())
}
