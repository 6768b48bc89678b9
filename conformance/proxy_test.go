package conformance

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

const proxySignature = "\r\n\r\n\x00\r\nQUIT\n"

func proxyHeaderV1(family, source, destination string) string {
	return "PROXY " + family + " " + source + " " + destination + " 4711 5672\r\n"
}

// proxyHeaderV2 is for TCP over IPv4, and ends with a field that is to be passed over.
func proxyHeaderV2(source string) string {
	addresses := string(netip.MustParseAddr(source).AsSlice()) + "\x7f\x00\x00\x01" + short(4711) + short(5672)
	return proxySignature + "\x21\x11" + mqttString(addresses+"\x04"+mqttString("padding"))
}

// proxied comes through a load balancer that sends this header.
func (c caller) proxied(header string) caller {
	c.proxyHeader = header
	return c.dialingFrom("127.0.0.2")
}

var proxyFlags = []string{"--proxy-protocol-from", "127.0.0.2,127.0.1.0/24"}

// expectGuestRefused tries the caller's way in as guest, and with no credentials.
func expectGuestRefused(c caller, entrances ...string) {
	c.user, c.password = "guest", "guest"
	c.eachAtOnce(slices.Concat(entrances, []string{"api"}), func(t *testing.T, guest caller, entrance string) {
		if entrance == "api" {
			expectVerdict(t, "guest", guest.api().verdictOn("GET /users", ""), verdicts{"http 401", "http 403"})
			return
		}
		nobody := guest
		nobody.user, nobody.password = "", ""
		guest.expect("guest", publishing(entrance, "t"), badLogin)
		nobody.expect("no credentials", publishing(entrance, "t"), badLogin)
	})
}

func TestProxyHeaderGivesTheClientsAddressOnEveryListener(t *testing.T) {
	ca := newAuthority(t)
	n := ownBroker(t, slices.Concat(proxyFlags, ca.serverFlags())...)
	guest := guestOf(&n.broker)
	user := guest.member("user")
	for source, header := range map[string]string{
		"192.0.2.1":   proxyHeaderV1("TCP4", "192.0.2.1", "127.0.0.1"),
		"2001:db8::1": proxyHeaderV1("TCP6", "2001:db8::1", "::1"),
		"192.0.2.2":   proxyHeaderV2("192.0.2.2"),
	} {
		c := user.proxied(header)
		c.expectEverywhere(source, "t", allowed)
		c.over(ca.client()).dialingFrom("127.0.1.7").expectEverywhere(source+" with TLS", "t", allowed)

		events := guest.mqtt().subscribe(0, mqttSys+"events/connected/proxied")
		c.withSession(mqttLogin{id: "proxied"}).mqtt()
		expectMention(t, events.next().body, source)
	}
	user.eachAtOnce(everyEntrance, func(t *testing.T, user caller, entrance string) {
		source := "198.51.100.1" + numbered(len(everyEntrance))[slices.Index(everyEntrance, entrance)]
		user.withPassword("wrong").proxied(proxyHeaderV2(source)).expect("a wrong password", publishing(entrance, "t"), badLogin)
		eventually(t, "the log has "+source, func() bool { return strings.Contains(n.process.log(), source) })
	})

	// An HTTP listener may take a bad header for a bad request.
	unheard := append(verdicts{"http 400", "stomp ERROR"}, hungUpOn...)
	user.proxied("").expectEverywhere("no header", "t", unheard)
	user.proxied("").over(ca.client()).expectEverywhere("no header before TLS", "t", unheard)
	user.proxied("PROXY TCP4 nonsense\r\n").expectEverywhere("a bad header", "t", unheard)
	user.proxied(proxyHeaderV2("192.0.2.1")).dialingFrom("127.0.0.3").expectEverywhere("a header from elsewhere", "t", unheard)
	user.dialingFrom("127.0.0.3").expectEverywhere("no header from elsewhere", "t", allowed)
}

func TestProxiedClientIsNeverLocal(t *testing.T) {
	ca := newAuthority(t)
	guest := guestOf(&ownBroker(t, slices.Concat(proxyFlags, ca.serverFlags(), ca.trustFlags())...).broker)
	headers := map[string]string{
		"a foreign address": proxyHeaderV1("TCP4", "192.0.2.1", "127.0.0.1"),
		"loopback in v1":    proxyHeaderV1("TCP4", "127.0.0.1", "127.0.0.1"),
		"loopback in v2":    proxyHeaderV2("127.0.0.1"),
		"UNKNOWN":           "PROXY UNKNOWN\r\n",
		"LOCAL":             proxySignature + "\x20\x00\x00\x00",
	}
	for name, header := range headers {
		t.Run(name, func(t *testing.T) { expectGuestRefused(guest.during(t).proxied(header), everyEntrance...) })
	}
	for _, name := range []string{"guest", ""} {
		certified := guest.broker.as("", "").over(ca.clientNamed(name))
		certified.proxied(proxyHeaderV2("127.0.0.1")).expectEverywhere("a certificate named "+name, "t", badLogin)
	}
}

func TestProxiedClientsAreThrottledByTheirOwnAddresses(t *testing.T) {
	user := guestOf(&ownBroker(t, proxyFlags...).broker).member("user")
	expectThrottlingSpares(user.proxied(proxyHeaderV2("192.0.2.1")), user.proxied(proxyHeaderV2("192.0.2.2")))
}

func TestProxiesAndForeignPagesGetAnyUserButGuest(t *testing.T) {
	guest := guestOf(&ownBroker(t, "--http-cors-origins", "https://listed.example,*").broker)
	user, entrances := guest.member("user"), []string{"http", "web-mqtt", "web-stomp"}
	for _, tc := range guestCases {
		t.Run(tc.header+" "+tc.value, func(t *testing.T) {
			guest, user := guest.during(t), user.during(t)
			guest.headers, user.headers = []string{tc.header, tc.value}, []string{tc.header, tc.value}
			for _, entrance := range entrances {
				user.expect(entrance+" as a user", publishing(entrance, "t"), allowed)
				if tc.admitted {
					guest.expect(entrance+" as guest", publishing(entrance, "t"), allowed)
				}
			}
			if !tc.admitted {
				expectGuestRefused(guest, entrances...)
			}
		})
	}
}
