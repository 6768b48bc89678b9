package operate_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/warrenmq/warren/cmd/warren/exit"
	"github.com/warrenmq/warren/configs"
)

func everyByte() string {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return string(all)
}

func TestPublishTakesTheBodyFromAnArgumentAFileOrStdin(t *testing.T) {
	s := newShell(t)
	s.declare("q", nil)
	file, large := filepath.Join(t.TempDir(), "body"), strings.Repeat(everyByte(), 20_000)
	s.check(os.WriteFile(file, []byte(large), 0o600))
	for line, want := range map[string]string{"hello": "hello", "''": "", "--file " + file: large, "": everyByte(), "--file -": everyByte()} {
		s.piping(everyByte()).ok("publish -q q "+line, `published 1 message to queue "q"`)
		if got := s.get("q"); string(got.Body) != want || got.DeliveryMode != amqp.Persistent {
			t.Errorf("%q sent %.50q in mode %d", line, got.Body, got.DeliveryMode)
		}
	}
	s.fails(exit.Failed, "publish -q q --file "+file+".missing", "no such file")
}

func TestPublishSetsHeadersAndProperties(t *testing.T) {
	s := newShell(t)
	s.ok(`publish -q q --create --transient x -H n=7 -H zip=007 -H on=true -H eq=a=b,c -H v=1.10 -H text:="7" -H list:=[1.5] ` +
		`-P content_type=text/plain -P priority=3 -P correlation_id=12`)
	got := s.get("q")
	want := amqp.Table{"n": int64(7), "zip": "007", "on": true, "eq": "a=b,c", "v": "1.10", "text": "7", "list": []any{1.5}}
	if !reflect.DeepEqual(got.Headers, want) || got.ContentType != "text/plain" || got.Priority != 3 || got.CorrelationId != "12" || got.DeliveryMode == amqp.Persistent {
		t.Errorf("got %+v", got)
	}
	s.ok("publish -q q x -P content_type=7")
	s.fails(exit.Refused, "publish -q q x -P colour=red", `no property "colour"`)
}

func TestPublishSaysWhenNothingWasRouted(t *testing.T) {
	s := newShell(t)
	s.fails(exit.NotFound, "publish -q typo x", `no queue "typo"`, "--create")
	s.fails(exit.NotFound, "publish -x typo x", "no exchange 'typo'")
	s.fails(exit.Unroutable, "publish -x amq.direct -k k x", "nothing was routed", "warren explain")
	s.has(s.piping("a\nb\n").fails(exit.Unroutable, "publish -t a/b --lines --json"), `"unrouted": 2`)
	s.ok("publish -t a/b --retain x", "retained")
	s.declare("q", nil)
	s.check(s.channel().QueueBind("q", "a.*", "amq.topic", false, nil))
	s.ok("publish -t a/b x", "reached 1 queue")
	s.ok("publish -x amq.default -k q x", "reached 1 queue")
	s.check(s.channel().ExchangeDeclare("later", "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "fanout"}))
	s.check(s.channel().QueueBind("q", "", "later", false, nil))
	s.ok("publish -x later -H x-delay=600000 x")
}

func TestLinesAreTheSameHoweverTheyWereSaved(t *testing.T) {
	s := newShell(t)
	for _, saved := range []string{"é\n\nb\n", "é\n\nb", "é\r\n\r\nb\r\n", "\ufeffé\n\nb\n", "\xff\xfe\xe9\x00\r\x00\n\x00\r\x00\n\x00b\x00"} {
		s.piping(saved).ok("publish -q q --create --lines", "3 messages")
		s.prints("consume q --null", "é\x00\x00b\x00")
	}
	exact := "\ufeffa\r\nb\r\x00\xff\x00"
	s.piping(exact).ok("publish -q q --null", "2 messages")
	s.prints("consume q --null", exact)
	s.ok("publish -q q --lines", "0 messages")
}

func TestPublishSendsEachLineAsItComes(t *testing.T) {
	s := newShell(t)
	s.declare("q", nil)
	r, w := s.pipe()
	p := s.start("publish -q q --lines", func(cmd *exec.Cmd) { cmd.Stdin = r })
	for _, step := range [][2]string{{"1\n", "1\n"}, {"2\nunfin", "2\n"}} {
		_, err := w.WriteString(step[0])
		s.check(err)
		s.prints("consume q -n 1 --follow", step[1])
	}
	s.check(p.cmd.Process.Signal(os.Interrupt))
	p.ends(exit.Interrupted, "published 2 messages")
	s.prints("consume q", "")
}

func TestPublishStopsAtTheLineThatIsRefused(t *testing.T) {
	s := newShell(t, func(s *configs.Settings) { s.MaxMessageSize = 1000 })
	s.declare("small", amqp.Table{"x-max-length": 37, "x-overflow": "reject-publish"})
	s.piping(numbers(1, 100)).fails(exit.Refused, "publish -q small --lines", "published 37 messages", "line 38:")
	s.prints("consume small", numbers(1, 37))
	for size, reason := range map[int]string{1001: "limit of 1000 bytes", 2 << 20: "max_message_size"} {
		s.piping("1\n2\n"+strings.Repeat("x", size)+"\n4\n").fails(exit.Refused, "publish -q small --lines", "line 3: the body is larger", reason)
		s.prints("consume small", "1\n2\n")
	}
	s.piping("{\"body\":\"1\"}\n\n{\"bdy\":2}\n").fails(exit.Failed, "publish -q small --from-json", "published 1 message", "line 3", "bdy")
	s.prints("consume small", "1\n")
}

func TestWhatConsumeWritesAsJSONCanBePublishedAgain(t *testing.T) {
	s := newShell(t)
	s.declare("q", nil)
	channel := s.channel()
	s.check(channel.QueueBind("q", "k", "amq.direct", false, nil))
	sent := amqp.Publishing{Body: []byte(everyByte()), ContentType: "a/b", MessageId: "m", Priority: 2, Headers: amqp.Table{"big": int64(1<<62 + 1), "who": "a"}}
	s.check(channel.Publish("amq.direct", "k", false, false, sent))
	s.piping(s.ok("consume q --json -n 1 --follow")).ok("publish -x amq.direct --from-json -H who=b")
	got := s.get("q")
	if string(got.Body) != everyByte() || got.ContentType != "a/b" || got.MessageId != "m" || got.Priority != 2 || got.DeliveryMode == amqp.Persistent ||
		!reflect.DeepEqual(got.Headers, amqp.Table{"big": int64(1<<62 + 1), "who": "b"}) {
		t.Errorf("got %+v", got)
	}
}

func TestASavedMessageGoesOnlyToTheQueueThatIsNamed(t *testing.T) {
	s := newShell(t)
	s.declare("q", nil)
	s.declare("copies", nil)
	s.piping(`{"body": "m", "headers": {"CC": ["copies"], "x-death": [{"queue": "copies"}]}}`).ok("publish -q q --from-json")
	s.fails(exit.Partial, "redrive q", "its publisher gave it x-death")
	s.prints("consume copies", "")
	s.prints("consume q", "m\n")
}

func TestPublishReadsNothingForAQueueThatIsMissing(t *testing.T) {
	s := newShell(t)
	r, w := s.pipe()
	_, err := w.WriteString("kept\n")
	s.check(errors.Join(err, w.Close()))
	s.start("publish -q typo --lines", func(cmd *exec.Cmd) { cmd.Stdin = r }).ends(exit.NotFound, `"typo"`, "--create")
	if left, err := io.ReadAll(r); string(left) != "kept\n" {
		t.Errorf("the pipe has %q (%v)", left, err)
	}
}
