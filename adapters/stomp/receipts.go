package stomp

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/warrenmq/warren/adapters/transport"
	"github.com/warrenmq/warren/core"
	"github.com/warrenmq/warren/protocols/stomp"
)

// appendReceiptID appends the header that answers a frame's request for a receipt, if it has one.
func (c *connection) appendReceiptID(dst []byte, f *stomp.Frame) []byte {
	if id, wanted := f.Header("receipt"); wanted {
		return stomp.AppendHeader(dst, c.version, "receipt-id", id)
	}
	return dst
}

func (c *connection) promiseReceipt(f *stomp.Frame) (promised bool) {
	if _, promised = f.Header("receipt"); promised {
		c.receipts = stomp.AppendFrameEnd(stomp.AppendHeadersEnd(c.appendReceiptID(stomp.AppendCommand(c.receipts, stomp.Receipt), f)))
	}
	return promised
}

func (c *connection) promiseConfirm(f *stomp.Frame) {
	if at := len(c.receipts); c.promiseReceipt(f) {
		c.confirms = append(c.confirms, at)
	}
}

// refOf is what to publish a SEND under: where its receipt goes, and whether it has
// one. Even without, any later receipt would vouch for it.
func (c *connection) refOf(f *stomp.Frame) uint64 {
	ref := uint64(len(c.receipts) + 1)
	if _, wanted := f.Header("receipt"); !wanted {
		ref |= core.Unconfirmed
	}
	return ref
}

// blame keeps the first fault that it is told of.
func (c *connection) blame(receiptID []byte, fault error) {
	if c.fault == nil {
		c.fault, c.failedReceipt = fault, receiptID
	}
}

// sendReceipts sends them once all that the client has done so far is safe. If a queue
// has refused a message, it stops short of that one's receipt and returns the refusal.
func (c *connection) sendReceipts() (err error) {
	receipts, confirms := c.receipts, c.confirms
	c.receipts, c.confirms = nil, nil
	if refused := c.client.Refused(); len(refused) > 0 {
		at, wanted := refused[0].Ref&^core.Unconfirmed-1, refused[0].Ref&core.Unconfirmed == 0
		// Its frame came before any that has failed since.
		err = refused[0].Err()
		if c.fault, c.failedReceipt = err, nil; wanted {
			c.failedReceipt = bytes.SplitAfterN(receipts[at:], []byte("\n"), 3)[1]
		}
		receipts = receipts[:at]
	}
	confirmed, _ := slices.BinarySearch(confirms, len(receipts))
	transport.SendWhenSafe(c.client, c.conn, receipts, transport.Confirms{Meter: c.client.Meter(), Count: confirmed})
	return err
}

// finishReceipts returns once every receipt has been sent.
func (c *connection) finishReceipts() error { return cmp.Or(c.sendReceipts(), c.client.Sync()) }
