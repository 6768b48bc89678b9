package conformance

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
)

// messageID names a message of the crash test. Each publisher numbers its own from 0.
type messageID struct {
	publisher string
	sequence  int
}

// body depends only on the id, so that the checker needs no copy of what was sent.
func (id messageID) body() string {
	name := fmt.Sprintf("%s %d ", id.publisher, id.sequence)
	hash := crc32.ChecksumIEEE([]byte(name))
	size := int(hash % 2048)
	if hash%199 == 0 {
		size += 140 << 10 // more than a frame
	}
	return name + noise(size, uint64(hash))
}

// identify returns the zero id for a body that is damaged or foreign.
func identify(body string) messageID {
	var id messageID
	if _, err := fmt.Sscan(body, &id.publisher, &id.sequence); err != nil || id.body() != body {
		return messageID{}
	}
	return id
}

// sighting is one delivery to a consumer.
type sighting struct {
	id          messageID
	redelivered bool
	acked       bool // an ack was sent, whether or not it arrived
}

// history is all that clients saw of one queue, which was drained at the end.
type history struct {
	confirmed map[string][]bool // for each publisher, an entry for each message that it tried to send
	sessions  [][]sighting      // what the queue's one consumer got in each life of the broker
}

// violations lists the broken promises, each starting with its kind.
func (h history) violations() []string {
	var found []string
	report := func(kind string, id messageID) { found = append(found, fmt.Sprint(kind, ": ", id)) }
	seen, consumed := map[messageID]bool{}, map[messageID]bool{}
	nextNew := map[string]int{}
	for _, session := range h.sessions {
		nextInSession := map[string]int{}
		for _, s := range session {
			publisher, sequence := s.id.publisher, s.id.sequence
			switch {
			case sequence < 0 || sequence >= len(h.confirmed[publisher]):
				report("damaged or invented", s.id)
				continue
			case sequence < nextInSession[publisher], !seen[s.id] && sequence < nextNew[publisher]:
				report("out of order", s.id)
			case seen[s.id] && !s.redelivered:
				report("repeated without the redelivered flag", s.id)
			}
			seen[s.id], consumed[s.id] = true, consumed[s.id] || s.acked
			nextInSession[publisher], nextNew[publisher] = sequence+1, max(nextNew[publisher], sequence+1)
		}
	}
	for publisher, outcomes := range h.confirmed {
		for sequence, confirmed := range outcomes {
			if id := (messageID{publisher, sequence}); confirmed && !consumed[id] {
				report("lost", id)
			}
		}
	}
	return found
}

func TestCrashCheckerCatchesEachKindOfViolation(t *testing.T) {
	t.Parallel()
	acked := func(sequence int) sighting { return sighting{id: messageID{"p", sequence}, acked: true} }
	held := func(sequence int) sighting { return sighting{id: messageID{"p", sequence}} }
	again := func(sequence int) sighting { return sighting{messageID{"p", sequence}, true, true} }
	other := sighting{id: messageID{"q", 0}, acked: true}
	damaged := sighting{id: identify(messageID{"p", 3}.body() + "!")}

	// p's messages 0 to 2 were confirmed. Its message 3 and q's only message were not.
	confirmed := map[string][]bool{"p": {true, true, true, false}, "q": {false}}
	for name, tc := range map[string]struct {
		sessions [][]sighting
		want     string
	}{
		"unconfirmed ones may be lost":  {[][]sighting{{acked(0), acked(1), acked(2)}}, ""},
		"unconfirmed ones may arrive":   {[][]sighting{{acked(0), acked(1), other, acked(2), acked(3)}}, ""},
		"an ack may be lost":            {[][]sighting{{acked(0), held(1)}, {again(0), again(1), acked(2)}}, ""},
		"never delivered":               {[][]sighting{{acked(0), acked(2)}}, "lost: {p 1}"},
		"held and not brought back":     {[][]sighting{{acked(0), held(1)}, {acked(2)}}, "lost: {p 1}"},
		"swapped":                       {[][]sighting{{acked(0), acked(2), acked(1)}}, "out of order: {p 1}"},
		"swapped across a crash":        {[][]sighting{{acked(0), acked(2)}, {acked(1)}}, "out of order: {p 1}"},
		"swapped when brought back":     {[][]sighting{{held(0), held(1)}, {again(1), again(0), acked(2)}}, "out of order: {p 0}"},
		"twice with no crash between":   {[][]sighting{{acked(0), acked(1), again(1), acked(2)}}, "out of order: {p 1}"},
		"brought back without the flag": {[][]sighting{{held(0)}, {acked(0), acked(1), acked(2)}}, "repeated without the redelivered flag: {p 0}"},
		"never sent":                    {[][]sighting{{acked(0), acked(1), acked(2), acked(4)}}, "damaged or invented: {p 4}"},
		"damaged":                       {[][]sighting{{acked(0), acked(1), acked(2), damaged}}, "damaged or invented: { 0}"},
	} {
		equal(t, name, strings.Join(history{confirmed, tc.sessions}.violations(), "\n"), tc.want)
	}
	equal(t, "id of an intact body", identify(messageID{"p", 3}.body()), messageID{"p", 3})
}
