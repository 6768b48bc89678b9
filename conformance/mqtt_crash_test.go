package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// mqttExchange is a QoS 2 message that its publisher has not finished.
type mqttExchange struct {
	message  mqttPacket
	released bool
}

// mqttCrashPublisher keeps its session state through all the broker's lives. It has few packet
// ids, so that each is used again as soon as it is free.
type mqttCrashPublisher struct {
	name    string
	random  *rand.Rand
	freeIDs []int
	open    []mqttExchange // oldest first
	count   int
}

// run publishes until the connection ends, or only finishes what is open.
func (p *mqttCrashPublisher) run(c *mqttPeer, publishMore bool) error {
	var out strings.Builder
	for _, e := range p.open {
		if e.released {
			out.WriteString(mqttFrame(mqttPubrel, short(e.message.id)))
		} else {
			out.WriteString(c.publishPacket(e.message.resent()))
		}
	}
	for publishMore || len(p.open) > 0 {
		for publishMore && len(p.freeIDs) > 0 && (len(p.open) == 0 || p.random.IntN(4) > 0) {
			m := mqttMessage(2, "crash/"+p.name, strconv.Itoa(p.count)).withID(p.freeIDs[0])
			p.freeIDs, p.open, p.count = p.freeIDs[1:], append(p.open, mqttExchange{message: m}), p.count+1
			out.WriteString(c.publishPacket(m))
		}
		if err := c.tryWrite(out.String()); err != nil {
			return err
		}
		out.Reset()
		answer, err := c.tryRead()
		if err != nil {
			return err
		}
		switch i := slices.IndexFunc(p.open, func(e mqttExchange) bool { return e.message.id == answer.id }); {
		case i >= 0 && answer.kind == mqttPubrec && !p.open[i].released && !answer.failed():
			p.open[i].released = true
			out.WriteString(mqttFrame(mqttPubrel, short(answer.id)))
		case i >= 0 && answer.kind == mqttPubcomp && p.open[i].released:
			p.open, p.freeIDs = slices.Delete(p.open, i, i+1), append(p.freeIDs, answer.id)
		default:
			return fmt.Errorf("%w: publisher %s got %v", errMQTTViolation, p.name, answer)
		}
	}
	return nil
}

// mqttCrashSubscriber takes a message for new unless its packet id awaits a PUBREL, as section 4.3.3 says.
type mqttCrashSubscriber struct {
	version    mqttVersion
	login      mqttLogin
	unreleased map[int]bool
	got        map[string][]string // bodies by topic
	count      atomic.Int64
}

// run receives until the connection ends or a marker comes.
func (s *mqttCrashSubscriber) run(c *mqttPeer) error {
	for {
		p, err := c.tryRead()
		answer := mqttPubrec
		switch {
		case err != nil || p.body == marker:
			return err
		case p.kind == mqttPubrel:
			answer = mqttPubcomp
			delete(s.unreleased, p.id)
			delete(c.unfinished, p.id)
		case p.qos != 2 || s.unreleased[p.id] && !p.dup:
			return fmt.Errorf("%w: subscriber %s got %v with id %d", errMQTTViolation, s.login.id, p, p.id)
		case !s.unreleased[p.id]:
			s.unreleased[p.id], s.got[p.topic] = true, append(s.got[p.topic], p.body)
			s.count.Add(1)
		}
		if err := c.tryWrite(mqttFrame(answer, short(p.id))); err != nil {
			return err
		}
	}
}

// mqttCrashWorkload has a publisher, a subscriber and a member of one share in each of two versions.
type mqttCrashWorkload struct {
	mqttBench
	publishers      map[mqttVersion]*mqttCrashPublisher
	plain, members  []*mqttCrashSubscriber
	sending, taking sync.WaitGroup
	receiving       atomic.Int64 // subscribers that are still running
}

func mqttNewCrashWorkload(b mqttBench, seed uint64) *mqttCrashWorkload {
	w := &mqttCrashWorkload{mqttBench: b, publishers: map[mqttVersion]*mqttCrashPublisher{}}
	for _, v := range []mqttVersion{mqtt311, mqtt5} {
		subscriber := func(filter string) *mqttCrashSubscriber {
			login := b.speaking(v).sleeper(2, filter, mqttReceiveMaximum+short(20))
			return &mqttCrashSubscriber{version: v, login: login, unreleased: map[int]bool{}, got: map[string][]string{}}
		}
		w.plain, w.members = append(w.plain, subscriber("crash/+")), append(w.members, subscriber("$share/g/crash/+"))
		p := &mqttCrashPublisher{name: v.String(), random: rand.New(rand.NewPCG(seed, uint64(v))), freeIDs: []int{1, 2, 3, 4, 5, 6, 7, 8}}
		w.publishers[v] = p
		b.speaking(v).connect(mqttStored(p.name)).disconnect()
	}
	return w
}

// start resumes every client. Until the last life, each must run until the broker is gone.
func (w *mqttCrashWorkload) start(last bool) {
	judge := func(err error) {
		if last && err != nil || !last && !mqttHungUp(err) {
			w.t.Errorf("a client ended with %v", err)
		}
	}
	for _, s := range slices.Concat(w.plain, w.members) {
		c := w.speaking(s.version).resume(s.login)
		w.receiving.Add(1)
		w.taking.Go(func() { judge(s.run(c)); w.receiving.Add(-1) })
	}
	for v, p := range w.publishers {
		c := w.speaking(v).resume(mqttStored(p.name))
		w.sending.Go(func() { judge(p.run(c, !last)) })
	}
}

func TestMQTTQoS2IsExactlyOnceThroughRepeatedSIGKILL(t *testing.T) {
	n := ownBroker(t)
	seed, crashes := numberFromEnv(t, "CONFORMANCE_SEED", rand.Uint64()), numberFromEnv(t, "CONFORMANCE_CRASHES", 6)
	t.Logf("CONFORMANCE_SEED=%d CONFORMANCE_CRASHES=%d", seed, crashes)
	w, random := mqttNewCrashWorkload(mqttBench{&n.broker, mqtt5}, seed), rand.New(rand.NewPCG(seed, 0))
	defer w.sending.Wait()
	defer w.taking.Wait()
	for range crashes {
		goal := w.plain[1].count.Load() + 1 + random.Int64N(200)
		w.start(false)
		eventually(t, "messages flow", func() bool { return w.plain[1].count.Load() >= goal || t.Failed() })
		n.kill()
		w.sending.Wait()
		if w.taking.Wait(); t.Failed() {
			return
		}
		n.start()
	}
	w.start(true)
	w.sending.Wait()
	c := w.client()
	eventually(t, "every subscriber has had a marker", func() bool {
		c.publish(2, "crash/end", marker) // a member that has stopped may take more than one
		return w.receiving.Load() == 0
	})
	w.taking.Wait()

	for _, p := range w.publishers {
		topic, want := "crash/"+p.name, numbered(p.count)
		t.Logf("%s has %d messages", topic, p.count)
		for _, s := range w.plain {
			mqttExpectSequence(t, topic+" at the subscriber of "+s.version.String(), s.got[topic], want)
		}
		shared := slices.Concat(w.members[0].got[topic], w.members[1].got[topic])
		mqttExpectSequence(t, topic+" in the share", slices.Sorted(slices.Values(shared)), slices.Sorted(slices.Values(want)))
	}
}

// mqttExpectSequence shows where two long lists first differ.
func mqttExpectSequence(t *testing.T, what string, got, want []string) {
	t.Helper()
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	equal(t, fmt.Sprintf("%s, after %d that agree", what, same), got[same:], want[same:])
}
