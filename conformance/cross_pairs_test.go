package conformance

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// noise returns bytes that depend only on the arguments.
func noise(size int, seed uint64) string {
	random := rand.NewPCG(seed, uint64(size))
	data := make([]byte, size)
	var bits uint64
	for i := range data {
		if i%8 == 0 {
			bits = random.Uint64()
		}
		data[i] = byte(bits >> (i % 8 * 8))
	}
	return string(data)
}

// awkwardBodies would each trip a broker that treats a body as text or as one frame.
func awkwardBodies() []string {
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	return []string{
		"", "\x00", "a\x00b\x00\x00", string(everyByte), "\xff\xfe\xc3\x28", "héllo ✓ <&> \u2028",
		"\r\n\nSEND\n\n\x00", "\xce", noise(300<<10, 1), "",
	}
}

func TestEveryPairDeliversBodiesIntactAndInOrder(t *testing.T) {
	t.Parallel()
	bodies := append(append(awkwardBodies(), numbered(50)...), marker)
	for _, from := range protocolNames {
		for _, to := range protocolNames {
			t.Run(from+" to "+to, func(t *testing.T) {
				b := sharedBroker(t)
				topic := unique() + "/b/c"
				send, receive := b.sender(from, topic), b.receiver(to, topic)
				sent := make(chan error, 1)
				go func() { sent <- errorOf(send(bodies...)) }()
				for i, want := range bodies {
					body, address := receive()
					equal(t, fmt.Sprint("body ", i), body, want)
					equal(t, "address", address, addressIn(to, topic))
				}
				check(t, await(t, "the confirms", sent))
			})
		}
	}
}

func TestOneMessageReachesEveryProtocolAtOnce(t *testing.T) {
	warrenOnly(t)
	b := sharedBroker(t)
	topic := unique() + "/all"
	receivers := map[string]receiver{}
	for _, protocol := range protocolNames {
		receivers[protocol] = b.receiver(protocol, topic)
	}
	for _, from := range protocolNames {
		check(t, errorOf(b.sender(from, topic)(from)))
		for to, receive := range receivers {
			body, _ := receive()
			equal(t, "body for "+to, body, from)
		}
	}
}
