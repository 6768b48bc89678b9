package conformance

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	tokenIssuerName = "https://issuer.example"
	everyScope      = "warren.configure:*/* warren.write:*/* warren.read:*/*"
)

var tokenFlags = []string{"--jwt-issuer", tokenIssuerName, "--jwt-audience", "warren"}

// tokenIssuer signs with ES256, and keeps its public key in a PEM file.
type tokenIssuer struct {
	t              *testing.T
	key            *ecdsa.PrivateKey
	keyID, keyFile string
}

func newTokenIssuer(t *testing.T) *tokenIssuer {
	issuer := &tokenIssuer{t: t, keyFile: filepath.Join(t.TempDir(), "issuer.pem")}
	issuer.rotate()
	return issuer
}

func (i *tokenIssuer) rotate() {
	i.key, i.keyID = newSigningKey(i.t), unique()
	der, err := x509.MarshalPKIXPublicKey(i.key.Public())
	check(i.t, err)
	writePEM(i.t, i.keyFile, "PUBLIC KEY", der)
}

func (i *tokenIssuer) flags() []string {
	return slices.Concat(tokenFlags, []string{"--jwt-key-file", i.keyFile})
}

func (i *tokenIssuer) keySet() string {
	point, err := i.key.PublicKey.Bytes()
	check(i.t, err)
	encode := base64.RawURLEncoding.EncodeToString
	key := texts{"kty": "EC", "crv": "P-256", "use": "sig", "kid": i.keyID, "x": encode(point[1:33]), "y": encode(point[33:])}
	return encodeJSON(i.t, map[string][]texts{"keys": {key}})
}

// token is valid and has every right, but for these changes. Nil leaves a claim out.
func (i *tokenIssuer) token(changes jwt.MapClaims) string {
	return i.signedWith(jwt.SigningMethodES256, i.key, changes)
}

func (i *tokenIssuer) signedWith(method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": tokenIssuerName, "aud": "warren", "sub": "bearer", "exp": time.Now().Add(time.Hour).Unix(), "scope": everyScope}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = i.keyID
	signed, err := token.SignedString(key)
	check(i.t, err)
	return signed
}

// expectOnlyValidTokens tries each token as a password through every entrance, and in HTTP's other ways.
func expectOnlyValidTokens(b *broker, issuer *tokenIssuer) {
	t := b.t
	publicPEM, err := os.ReadFile(issuer.keyFile)
	check(t, err)
	good, other := strings.Split(issuer.token(nil), "."), strings.Split(issuer.token(jwt.MapClaims{"sub": "other"}), ".")
	tokens := map[string]string{
		"valid":                     issuer.token(nil),
		"valid among audiences":     issuer.token(jwt.MapClaims{"aud": []string{"other", "warren"}}),
		"another key":               issuer.signedWith(jwt.SigningMethodES256, newSigningKey(t), nil),
		"changed claims":            good[0] + "." + other[1] + "." + good[2],
		"no signature":              good[0] + "." + good[1] + ".",
		"alg none":                  issuer.signedWith(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil),
		"HS256 with the public key": issuer.signedWith(jwt.SigningMethodHS256, publicPEM, nil),
		"another issuer":            issuer.token(jwt.MapClaims{"iss": tokenIssuerName + ".other"}),
		"another audience":          issuer.token(jwt.MapClaims{"aud": "warren2"}),
		"expired":                   issuer.token(jwt.MapClaims{"exp": time.Now().Unix() - 1}),
		"not yet in force":          issuer.token(jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}),
	}
	for _, claim := range []string{"iss", "aud", "exp", "sub"} {
		tokens["no "+claim] = issuer.token(jwt.MapClaims{claim: nil})
	}
	b.as("", "").eachAtOnce(slices.Sorted(maps.Keys(tokens)), func(_ *testing.T, nobody caller, name string) {
		token, want := tokens[name], badLogin
		if strings.HasPrefix(name, "valid") {
			want = allowed
		}
		nobody.broker.as(unique(), token).expectEverywhere("password", "t", want)
		nobody.expect("Bearer", byHTTP("POST /topics/t", "", "Authorization", "Bearer "+token), want)
		nobody.expect("access_token", byHTTP("GET /events/t?access_token="+token, ""), want)
		nobody.expect("access_token to publish", byHTTP("POST /topics/t?access_token="+token, ""), badLogin)
	})
}

func TestTokenIsVerifiedByAKeyFile(t *testing.T) {
	issuer := newTokenIssuer(t)
	n := ownBroker(t, issuer.flags()...)
	expectOnlyValidTokens(&n.broker, issuer)
	guestOf(&n.broker).expectEverywhere("passwords still work", "t", allowed)
}

func TestTokenKeyFileMayBeACertificateAnRSAKeyOrAKeySet(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	for name, prepare := range map[string]func(t *testing.T, issuer *tokenIssuer) (token string){
		"certificate": func(t *testing.T, issuer *tokenIssuer) string {
			certificate := newAuthority(t).root
			writePEM(t, issuer.keyFile, "CERTIFICATE", certificate.Leaf.Raw)
			return issuer.signedWith(jwt.SigningMethodES256, certificate.PrivateKey, nil)
		},
		"RSA": func(t *testing.T, issuer *tokenIssuer) string {
			key, err := rsa.GenerateKey(rand.Reader, 2048)
			check(t, err)
			der, err := x509.MarshalPKIXPublicKey(key.Public())
			check(t, err)
			writePEM(t, issuer.keyFile, "PUBLIC KEY", der)
			return issuer.signedWith(jwt.SigningMethodRS256, key, nil)
		},
		"key set": func(t *testing.T, issuer *tokenIssuer) string {
			check(t, os.WriteFile(issuer.keyFile, []byte(issuer.keySet()), 0o600))
			return issuer.token(nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			issuer := newTokenIssuer(t)
			token := prepare(t, issuer)
			ownBroker(t, issuer.flags()...).as("any", token).expect("the token", publishing("mqtt5", "t"), allowed)
		})
	}
}

func TestTokenIsVerifiedByAKeySetAtAURL(t *testing.T) {
	issuer := newTokenIssuer(t)
	var keySet atomic.Value
	var fetches atomic.Int64
	keySet.Store(issuer.keySet())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		_, _ = io.WriteString(w, keySet.Load().(string))
	}))
	t.Cleanup(server.Close)
	n := ownBroker(t, slices.Concat(tokenFlags, []string{"--jwt-jwks-url", server.URL})...)
	start, try := time.Now(), publishing("mqtt5", "t")
	expectOnlyValidTokens(&n.broker, issuer)
	equal(t, "fetches for a known key", fetches.Load(), 1)

	retired := n.as("any", issuer.token(nil))
	issuer.rotate()
	keySet.Store(issuer.keySet())
	renewed := n.as("any", issuer.token(nil))
	eventually(t, "the new key works", func() bool { return try(renewed) == granted })
	retired.expect("the retired key", try, badLogin)

	var unknown []string
	for range 8 {
		issuer.rotate()
		unknown = append(unknown, issuer.token(nil))
	}
	equal(t, "unknown keys accepted", n.as("other", "").acceptedOf(unknown...), 0)
	if most := 2 + int64(time.Since(start)/(10*time.Second)); fetches.Load() > most {
		t.Errorf("%d fetches, want at most %d", fetches.Load(), most)
	}
	server.Close()
	renewed.expect("a known key while the server is down", try, allowed)
}

func TestTokenScopesGiveRights(t *testing.T) {
	issuer := newTokenIssuer(t)
	n := ownBroker(t, append(issuer.flags(), "--vhosts", "plant")...)
	guest := guestOf(&n.broker)
	guest.require("setting up", byAMQP(stepQueue("q", "durable", nil), stepQueue("a/b", "durable", nil))(guest))
	declaring := func(name string) attempt { return byAMQP(stepQueue(name, "durable", nil)) }
	inPlant := func(c caller) verdict { return publishing("amqp", "t")(c.in("plant")) }
	managing := func(c caller) verdict { return c.api().verdictOn("GET /users", "") }
	mqtt := func(topic string) attempt { return publishing("mqtt5", topic) }
	for _, tc := range []struct {
		scope   any
		yes, no attempt
		refusal verdicts
	}{
		{"warren.configure:%2F/q", declaring("q"), declaring("qq"), forbidden},
		{"warren.configure:%2F/q", declaring("q"), byAMQP(stepGet("q")), forbidden},
		{"warren.configure:*/a*z", declaring("a.b.z"), declaring("ba.z"), forbidden},
		{"warren.configure:*/a.c", declaring("a.c"), declaring("abc"), forbidden},
		{"warren.read:*/a%2Fb", byAMQP(stepGet("a/b")), byAMQP(stepGet("q")), forbidden},
		{"warren.read:%2F/*", subscribing("stomp", "t"), publishing("stomp", "t"), forbidden},
		{"warren.write:%2F/amq.topic", publishing("http", "t"), subscribing("http", "t"), forbidden},
		{"warren.write:%2F/*", mqtt("t"), inPlant, noVHost},
		{"warren.write:pl*/*", inPlant, mqtt("t"), noVHost},
		{"warren.write:plant/* warren.read:%2F/*", inPlant, mqtt("t"), forbidden},
		{[]string{"openid", "warren.read:*/*", "other.write:*/*", "write:*/*"}, subscribing("mqtt5", "t"), mqtt("t"), forbidden},
		{"warren.write:*/amq.topic/a.* warren.write:*/amq.topic/b", mqtt("b"), mqtt("b/c"), forbidden},
		{"warren.write:*/amq.topic/a.* warren.write:*/amq.fanout/*", mqtt("a/b/c"), mqtt("b"), forbidden},
		{"warren.write:*/amq.topic/lamps.{sub}.*", mqtt("lamps/a/b/x"), mqtt("lamps/a.b/x"), forbidden},
		{"warren.write:*/amq.topic/{client_id}", mqtt("id"), publishing("http", "id"), forbidden},
		{"warren.write:*/amq.topic/{vhost}", func(c caller) verdict { return mqtt("plant")(c.in("plant")) }, mqtt("plant"), forbidden},
		{"warren.read:*/amq.topic/lamps.{sub}.*", subscribing("mqtt5", "lamps/a/#"), subscribing("mqtt5", "lamps/#"), forbidden},
		{"warren.tag:administrator", managing, mqtt("t"), noVHost},
		{everyScope + " warren.tag:monitoring", mqtt("t"), managing, badLogin},
	} {
		bearer := n.as("guest", issuer.token(jwt.MapClaims{"sub": "a", "scope": tc.scope})).withSession(mqttLogin{id: "id"})
		bearer.expect(abridge(tc.scope)+" allows", tc.yes, allowed)
		bearer.expect(abridge(tc.scope)+" refuses", tc.no, tc.refusal)
	}

	namesake := n.as("any", issuer.token(jwt.MapClaims{"sub": guest.member("stored").user, "scope": nil}))
	namesake.expect("the rights of a stored user of that name", mqtt("t"), noVHost)
	starred := n.as("any", issuer.token(jwt.MapClaims{"sub": "*", "scope": "warren.write:*/amq.topic/lamps.{sub}"}))
	starred.expect("a star as sub", mqtt("lamps/a"), forbidden)
}

func TestTokenWildcardBringsOnlyWhatMayBeReadAfterACrashToo(t *testing.T) {
	issuer := newTokenIssuer(t)
	n := ownBroker(t, issuer.flags()...)
	scope := "warren.configure:*/q warren.write:*/q warren.read:*/amq.topic/%23 warren.read:*/amq.topic/open.*"
	guest, bearer := guestOf(&n.broker), n.as("any", issuer.token(jwt.MapClaims{"scope": scope})).withSession(mqttStored("id"))
	bearer.require("binding", byAMQP(stepQueue("q", "durable", nil), stepBind("q", "#", "amq.topic", nil))(bearer))
	bearer.mqtt().subscribe(1, "#").disconnect()
	n.kill()
	n.start()
	guest.announce("secret/x", "open/x")
	guest.amqp().expectQueue("q", "open/x")
	n.as("any", issuer.token(jwt.MapClaims{"sub": "rival"})).expect("another's session", connectingByMQTT(mqtt5, bearer.session), forbidden)
	equal(t, "the session's message", bearer.mqtt().accepted(true).next().body, "open/x")
}

func TestTokenEndsItsConnectionsUnlessItIsRenewed(t *testing.T) {
	issuer := newTokenIssuer(t)
	n := ownBroker(t, issuer.flags()...)
	queue, expiry := n.http().boundQueue(), time.Now().Add(5*time.Second).Truncate(time.Second)
	bearer := n.as("any", issuer.token(jwt.MapClaims{"exp": expiry.Unix()}))
	renewed := bearer.amqp()
	check(t, renewed.conn.UpdateSecret(issuer.token(jwt.MapClaims{"scope": "warren.write:*/amq.fanout"}), "renewal"))
	web, page := bearer.http(), n.as("", "").http()
	poll, derived := web.begin("/queues/"+queue+"/receive?wait=60", ""), web.post("/tokens", "", "")
	stream := page.events("t?access_token=" + bearer.password)
	bearer.eachAtOnce(everyEntrance, func(t *testing.T, c caller, entrance string) {
		c.visit(entrance, "t").awaitEnd()
		notBefore(t, expiry, 0)
	})
	stream.awaitEnd()
	expectVerdict(t, "the poll", poll().verdict(), verdicts{"http 401", "http 403"})
	bearer.expectEverywhere("once expired", "t", badLogin)
	if derived.status == http.StatusOK {
		var grant struct{ Token string }
		decodeJSON(t, string(derived.body), &grant)
		expectVerdict(t, "a stream token got with the JWT", page.verdictOn("GET /events/t?access_token="+grant.Token, ""), badLogin)
	}
	expectVerdict(t, "the new scope", renewed.verdictOn(stepSend("amq.fanout", "", amqp.Publishing{})), allowed)
	expectVerdict(t, "the old scope", renewed.verdictOn(stepSend("amq.topic", "t", amqp.Publishing{})), forbidden)

	for name, secret := range map[string]string{
		"an expired token": bearer.password, "nonsense": "nonsense", "another's token": issuer.token(jwt.MapClaims{"sub": "other"}),
	} {
		c := n.as("any", issuer.token(nil)).amqp()
		equal(t, "renewal with "+name+" is refused", c.conn.UpdateSecret(secret, "renewal") != nil, true)
		eventually(t, "the connection is closed", c.conn.IsClosed)
	}
	c := n.as("any", issuer.token(nil)).amqp()
	c.consume(queue)
	t.Log("renewal without read:", c.conn.UpdateSecret(issuer.token(jwt.MapClaims{"scope": "warren.write:*/*"}), "renewal"))
	eventually(t, "the consumer's connection is closed", c.conn.IsClosed)
}
