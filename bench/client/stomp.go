package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/warrenmq/warren/protocols/stomp"
)

const (
	// receiptDigits is the fixed width of a SEND's receipt, so that it can be patched.
	receiptDigits  = 12
	goodbyeReceipt = "bye"
	// transactionName also names its receipt.
	transactionName = "t"
)

type stompConn struct {
	*conn
	parser stomp.Parser
	frame  stomp.Frame
}

func dialSTOMP(ctx context.Context, e Endpoint) (*stompConn, error) {
	socket, err := dial(ctx, e)
	if err != nil {
		return nil, err
	}
	limits := stomp.Limits{HeaderBytes: 64 << 10, Headers: 256, BodyBytes: maxFrameSize}
	c := &stompConn{conn: socket, parser: stomp.Parser{Version: stomp.V12, Limits: limits}}
	c.out = appendSTOMP(c.out, stomp.Connect, nil, "accept-version", "1.2", "host", e.VHost, "login", e.User, "passcode", e.Password)
	if err := c.next(); err != nil {
		return nil, fmt.Errorf("STOMP login as %q failed: %w", e.User, err)
	}
	return c, nil
}

// appendSTOMP appends a frame. Headers are names and values in turn.
func appendSTOMP(dst []byte, command stomp.Command, body []byte, headers ...string) []byte {
	dst = stomp.AppendCommand(dst, command)
	for i := 0; i < len(headers); i += 2 {
		dst = stomp.AppendHeader(dst, stomp.V12.For(command), headers[i], headers[i+1])
	}
	return stomp.AppendFrameEnd(append(stomp.AppendHeadersEnd(dst), body...))
}

// next reads a frame into c.frame, and turns those that end a client's work into errors.
func (c *stompConn) next() error {
	for {
		n, err := c.parser.Parse(c.in, &c.frame)
		c.in = c.in[n:]
		if err == nil {
			break
		}
		if errors.Is(err, stomp.ErrIncomplete) {
			err = c.fill(c.parser.Needed())
		}
		if err != nil {
			return err
		}
	}
	if c.frame.Command == stomp.Error {
		texts := slices.Compact([]string{string(c.header("message")), strings.TrimSpace(string(c.frame.Body))})
		return fmt.Errorf("the broker sent ERROR %q", strings.Join(texts, ": "))
	}
	if c.frame.Command == stomp.Receipt && string(c.header("receipt-id")) == goodbyeReceipt {
		return errClosed
	}
	return nil
}

func (c *stompConn) header(name string) []byte {
	value, _ := c.frame.Header(name)
	return value
}

func (c *stompConn) Leave() {
	c.leave(appendSTOMP(nil, stomp.Disconnect, nil, "receipt", goodbyeReceipt))
}

func destinationOf(name string, topic bool) string {
	if topic {
		return "/topic/" + name
	}
	return "/amq/queue/" + name
}

type stompPublisher struct {
	*stompConn
	options PublishOptions
}

func dialSTOMPPublisher(ctx context.Context, e Endpoint, o PublishOptions) (Publisher, error) {
	c, err := dialSTOMP(ctx, e)
	return &stompPublisher{c, o}, err
}

func (p *stompPublisher) Template() Template {
	o := p.options
	headers := []string{"destination", destinationOf(o.Key, o.Exchange == TopicExchange), stomp.ContentLength, strconv.Itoa(len(o.Body))}
	for name, value := range o.headers {
		headers = append(headers, name, value)
	}
	if o.Safe {
		headers = append(headers, "persistent", "true")
	}
	if o.Transactions {
		headers = append(headers, "transaction", transactionName)
	} else if o.Safe {
		headers = append(headers, "receipt", strings.Repeat("0", receiptDigits))
	}
	t := newTemplate(appendSTOMP(nil, stomp.Send, o.Body, headers...), o.Key, o, len(stomp.AppendFrameEnd(nil)))
	if o.Transactions {
		t.Begin = appendSTOMP(nil, stomp.Begin, nil, "transaction", transactionName)
		t.Commit = appendSTOMP(nil, stomp.Commit, nil, "transaction", transactionName, "receipt", transactionName)
	} else if end := t.BodyAt - len("\n\n"); o.Safe {
		t.Number = func(frame []byte, n uint64) { PutDigits(frame[end-receiptDigits:end], n) }
	}
	return t
}

func (p *stompPublisher) Listen(confirms Confirms) error {
	p.stream(confirms.Flush)
	for {
		if err := p.next(); err != nil {
			return err
		}
		if err := p.confirm(confirms); err != nil {
			return err
		}
	}
}

func (p *stompPublisher) confirm(confirms Confirms) error {
	receipt := p.header("receipt-id")
	if string(receipt) == transactionName {
		return confirms.Committed()
	}
	n, err := strconv.ParseUint(string(receipt), 10, 64)
	if err != nil {
		return fmt.Errorf("the broker sent a %q that answers no SEND", p.frame.Command)
	}
	return confirms.Confirm(n, false)
}

type stompConsumer struct {
	*stompConn
	subscriber
	safe bool
}

func dialSTOMPConsumer(ctx context.Context, e Endpoint, o ConsumeOptions) (Consumer, error) {
	c, err := dialSTOMP(ctx, e)
	ask := func(source int) {
		id := strconv.Itoa(source)
		headers := []string{"id", id, "receipt", id, "destination", destinationOf(o.Sources[source], o.Topics)}
		if o.Safe {
			headers = append(headers, "ack", "client-individual", "prefetch-count", strconv.Itoa(o.Prefetch))
		}
		c.out = appendSTOMP(c.out, stomp.Subscribe, nil, headers...)
	}
	return &stompConsumer{c, subscriber{total: len(o.Sources), ask: ask}, o.Safe}, err
}

func (c *stompConsumer) Consume(sink Sink) error {
	c.stream(sink.Flush)
	c.start()
	for {
		if err := c.next(); err != nil {
			return err
		}
		if c.frame.Command == stomp.Receipt {
			c.granted(sink)
		} else if err := c.receive(sink); err != nil {
			return err
		}
	}
}

func (c *stompConsumer) receive(sink Sink) error {
	source, err := c.source(string(c.header("subscription")))
	if err != nil {
		return err
	}
	if c.safe {
		ack := stomp.AppendHeader(stomp.AppendCommand(c.out, stomp.Ack), stomp.V12, "id", c.header("ack"))
		c.out = stomp.AppendFrameEnd(stomp.AppendHeadersEnd(ack))
	}
	return sink.Message(source, c.frame.Body)
}
