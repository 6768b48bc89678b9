package conformance

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"reflect"
	"strconv"
	"testing"
	"time"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 20 * time.Second

// marker is the body of a message that is sent last, to show that nothing else came before it.
const marker = "marker"

// unique returns a name that is one word in every protocol's syntax.
func unique() string { return "conformance-" + rand.Text()[:10] }

// numbered returns "0", "1" and so on.
func numbered(count int) []string {
	bodies := make([]string, count)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i)
	}
	return bodies
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal compares deeply, but takes nil and empty slices to be the same.
func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	g, w := reflect.ValueOf(got), reflect.ValueOf(want)
	bothEmpty := g.Kind() == reflect.Slice && w.Kind() == reflect.Slice && g.Len()+w.Len() == 0
	if !bothEmpty && !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %s\nwant %s", what, abridge(got), abridge(want))
	}
}

func abridge(value any) string {
	const limit = 1000
	text := fmt.Sprintf("%#v", value)
	if reflect.ValueOf(value).CanUint() {
		text = fmt.Sprint(value)
	}
	if len(text) > limit {
		return fmt.Sprintf("%s... (%d characters)", text[:limit], len(text))
	}
	return text
}

// await returns the next value from a channel.
func await[T any](t *testing.T, what string, values <-chan T) T {
	t.Helper()
	var value T
	var open bool
	select {
	case value, open = <-values:
		if !open {
			t.Fatalf("closed while waiting for %s", what)
		}
	case <-time.After(patience):
		t.Fatalf("timed out waiting for %s", what)
	}
	return value
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// socket is a plain connection, on which the raw clients are built.
type socket struct {
	t      *testing.T
	conn   net.Conn
	reader *bufio.Reader
}

func (b *broker) dial(protocol string) *socket {
	b.t.Helper()
	conn, err := net.DialTimeout("tcp", b.addresses[protocol], patience)
	check(b.t, err)
	s := &socket{b.t, conn, bufio.NewReader(conn)}
	b.t.Cleanup(s.drop)
	return s
}

// drop closes the connection with no goodbye.
func (s *socket) drop() { _ = s.conn.Close() }

// renew gives the next operation its deadline. If the socket is closed, that operation says so.
func (s *socket) renew() { _ = s.conn.SetDeadline(time.Now().Add(patience)) }

func (s *socket) tryWrite(data string) error {
	s.renew()
	_, err := io.WriteString(s.conn, data)
	return err
}

func (s *socket) write(data string) {
	s.t.Helper()
	check(s.t, s.tryWrite(data))
}

// offer writes data that the broker may hang up on before it has read it all.
func (s *socket) offer(data string) { _ = s.tryWrite(data) }

// trickle writes each byte on its own, so that the broker sees frames in pieces.
func (s *socket) trickle(data string) {
	s.t.Helper()
	for i := range len(data) {
		s.write(data[i : i+1])
	}
}

// awaitClose returns whatever the broker sent before it closed the connection.
func (s *socket) awaitClose() string {
	s.t.Helper()
	s.renew()
	rest, err := io.ReadAll(s.reader)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		s.t.Fatalf("the broker left the connection open, after sending %s", abridge(string(rest)))
	}
	return string(rest)
}

// closeWrite ends the stream to the broker, and leaves the broker's side to be read.
func (s *socket) closeWrite() {
	s.t.Helper()
	check(s.t, s.conn.(*net.TCPConn).CloseWrite())
}
