package conformance

import (
	"fmt"
	"hash/crc32"
	"slices"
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

// transaction is a run of one publisher's messages, which must take effect together or not at all.
type transaction struct {
	first messageID
	size  int
}

// tornTransactions lists those that are neither whole in all of these queues nor absent from all.
func tornTransactions(transactions []transaction, queues ...history) []string {
	copies := map[messageID]int{}
	for _, h := range queues {
		consumed := map[messageID]bool{}
		for _, s := range slices.Concat(h.sessions...) {
			if s.acked && !consumed[s.id] {
				consumed[s.id] = true
				copies[s.id]++
			}
		}
	}
	var found []string
	for _, tx := range transactions {
		got := 0
		for i := range tx.size {
			got += copies[messageID{tx.first.publisher, tx.first.sequence + i}]
		}
		if whole := tx.size * len(queues); got != 0 && got != whole {
			found = append(found, fmt.Sprintf("torn: %v has %d of %d copies", tx.first, got, whole))
		}
	}
	return found
}

func TestCrashCheckerCatchesTornTransactions(t *testing.T) {
	t.Parallel()
	holding := func(sequences ...int) history {
		var session []sighting
		for _, sequence := range sequences {
			session = append(session, sighting{id: messageID{"p", sequence}, acked: true})
		}
		return history{sessions: [][]sighting{session}}
	}
	transactions := []transaction{{messageID{"p", 0}, 2}, {messageID{"p", 2}, 2}}
	for name, tc := range map[string]struct {
		first, second history
		want          string
	}{
		"all":                      {holding(0, 1, 2, 3), holding(0, 1, 2, 3), ""},
		"none":                     {holding(2, 3), holding(2, 3), ""},
		"half in every queue":      {holding(0, 1, 2), holding(0, 1, 2), "torn: {p 2} has 2 of 4 copies"},
		"whole in only one queue":  {holding(0, 1, 2, 3), holding(2, 3), "torn: {p 0} has 2 of 4 copies"},
		"a repeat fills in no gap": {holding(0, 0), holding(0, 1), "torn: {p 0} has 3 of 4 copies"},
	} {
		equal(t, name, strings.Join(tornTransactions(transactions, tc.first, tc.second), "\n"), tc.want)
	}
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
