package address

import (
	"strings"
	"testing"
)

func TestAnAddressReadsBackFromItsText(t *testing.T) {
	for text, want := range map[string]struct {
		kind                       Kind
		exchange, key, correlation string
	}{
		"/queue/a%2Fb%25":          {Queue, "", "a/b%", ""},
		"/amq/queue/q":             {ExistingQueue, "", "q", ""},
		"/reply-queue/amq.gen-x":   {ReplyQueue, "", "amq.gen-x", ""},
		"/temp-queue/t":            {TempQueue, "", "t", ""},
		"/topic/a.*":               {Topic, "amq.topic", "a.*", ""},
		"/exchange/x":              {Exchange, "x", "", ""},
		"/exchange/x%2Fy/k":        {Exchange, "x/y", "k", ""},
		"/reply-topic//a%2F/b":     {ReplyTopic, "amq.topic", "/a%2F/b", ""},
		"/reply-topic;3q2-7w/a/;b": {ReplyTopic, "amq.topic", "a/;b", "\xde\xad\xbe\xef"},
	} {
		got, ok := Parse([]byte(text))
		if !ok || got.Kind != want.kind || string(got.Exchange) != want.exchange || string(got.Key) != want.key || string(got.Correlation) != want.correlation {
			t.Errorf("%s gave %+v, %v", text, got, ok)
		}
		if again := got.Append(nil); string(again) != text {
			t.Errorf("%s was written as %s", text, again)
		}
	}
}

func TestWhatIsNoAddress(t *testing.T) {
	for _, text := range []string{
		"", "/", "/foo/x", "a/b", "/queue/", "/queue/a/b", "/topic/", "/topic/a/b", "/exchange/", "/exchange/x/k/more",
		"/reply-topic", "/reply-topic/", "/reply-topics/a", "/reply-topic/a/#", "/reply-topic;!/a",
		"/exchange/" + strings.Repeat("x", 256), "/topic/" + strings.Repeat("k", 1<<16),
	} {
		if got, ok := Parse([]byte(text)); ok {
			t.Errorf("%.40q was taken for an address of kind %d", text, got.Kind)
		}
	}
}
