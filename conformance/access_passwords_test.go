package conformance

import (
	"encoding/base64"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// RabbitMQ 4.2.5 made the first of these hashes, and logs its user in with each of them.
func TestAccessAcceptsRabbitMQsHashes(t *testing.T) {
	guest := guestOfNewVHost(t)
	for algorithm, hash := range map[string]string{
		"rabbit_password_hashing_sha256": "bKvGsNvPyHQ+Q128/PUdqRZPafTLNPh1C61I8uIR9YuQVlVb",
		"rabbit_password_hashing_sha512": "Tmh9yh2Uq5eCbyKZ/UIy4FcemdQSpa3WY06L60w+G3ok7rsPA/7Em8XS0vXVXpRp5NvriUB6QUWdRI93tvf4Tv6F1XY=",
		"rabbit_password_hashing_md5":    "uT6G5x2EHQLqgRrswWskrWSHk/c=",
	} {
		user, want := guest.member(unique()), storedPassword{hash, algorithm}
		guest.manage(http.MethodPut, texts{"password_hash": hash, "hashing_algorithm": algorithm, "tags": ""}, "users", user.user)
		user.withPassword("rabbit pässword").expectEverywhere(algorithm, "t", allowed)
		user.withPassword(hash).expect("the hash as a password", publishing("http", "t"), badLogin)
		equal(t, "stored password", guest.storedPassword(user), want)
	}
}

type storedPassword struct {
	Hash      string `json:"password_hash"`
	Algorithm string `json:"hashing_algorithm"`
}

func (c caller) storedPassword(user caller) (stored storedPassword) {
	c.broker.t.Helper()
	api := c.api()
	api.decode(api.call(http.MethodGet, "/users/"+user.user, ""), http.StatusOK, &stored)
	return stored
}

func TestAccessNewPasswordGetsASaltedSlowHash(t *testing.T) {
	guest := guestOfNewVHost(t)
	user, twin := guest.member(unique()).withPassword("same"), guest.member(unique()).withPassword("same")
	for _, c := range []caller{user, twin} {
		guest.manage(http.MethodPut, texts{"password": c.password, "tags": ""}, "users", c.user)
	}
	stored := guest.storedPassword(user)
	expectMention(t, stored.Algorithm+stored.Hash, "argon2id")
	equal(t, "one password gives one hash", stored == guest.storedPassword(twin), false)

	guest.manage(http.MethodPut, texts{"tags": "management"}, "users", user.user)
	user.expectEverywhere("after a change of tags", "t", allowed)
	user.withPassword("Same").expectEverywhere("a wrong password after the right one", "t", badLogin)
	guest.manage(http.MethodPut, texts{"password_hash": stored.Hash, "hashing_algorithm": stored.Algorithm, "tags": ""}, "users", twin.user)
	twin.expect("a hash that was exported", publishing("http", "t"), allowed)

	guest.manage(http.MethodPut, texts{"password_hash": "", "tags": ""}, "users", user.user)
	user.expectEverywhere("an empty hash", "t", badLogin)
	user.withPassword("").expectEverywhere("an empty hash and password", "t", badLogin)
}

// loginAnswer says how many logins of its test had been answered before it.
type loginAnswer struct {
	accepted bool
	reason   string
	place    int64
}

// startLogins sends a CONNECT with each password, and does not wait for the answers.
func (c caller) startLogins(answered *atomic.Int64, passwords ...string) <-chan loginAnswer {
	c.broker.t.Helper()
	answers := make(chan loginAnswer, len(passwords))
	for _, password := range passwords {
		s, _ := c.socket("mqtt")
		peer := c.withPassword(password).mqttOn(s, mqtt5)
		peer.write(mqtt5.connectPacket(peer.login))
		go func() {
			connack, _ := peer.tryRead()
			answers <- loginAnswer{connack.codes == "\x00", connack.property(mqttReasonString), answered.Add(1) - 1}
		}()
	}
	return answers
}

// acceptedOf tries all the passwords at once, and counts those that are accepted.
func (c caller) acceptedOf(passwords ...string) (count int) {
	c.broker.t.Helper()
	answers := c.startLogins(new(atomic.Int64), passwords...)
	for range passwords {
		if await(c.broker.t, "a CONNACK", answers).accepted {
			count++
		}
	}
	return count
}

// expectThrottlingSpares has a user guess for about 4 s. The others must get in meanwhile, and the
// user's own right password only after the guesses.
func expectThrottlingSpares(user caller, others ...caller) {
	t, guesses := user.broker.t, numbered(30)
	t.Helper()
	equal(t, "guesses accepted", user.acceptedOf(guesses[:10]...), 0)
	var answered atomic.Int64
	wrong := user.startLogins(&answered, guesses[10:]...)
	await(t, "the first throttled guess", wrong)
	for _, other := range others {
		answer := await(t, "another's login", other.startLogins(&answered, other.password))
		equal(t, "another is accepted", answer.accepted, true)
		equal(t, "another is ahead of the last guess", answer.place < 20, true)
	}
	answer := await(t, "the right password", user.startLogins(&answered, user.password))
	equal(t, "the right password is accepted", answer.accepted, true)
	// Its turn starts as the last guess is answered, so those two answers have no order.
	equal(t, "the right password is behind the guesses", answer.place >= int64(19+len(others)), true)
}

func TestAccessThrottlingHoldsUpOnlyOneUserAtOneAddress(t *testing.T) {
	guest := guestOfNewVHost(t)
	user := guest.member(unique())
	expectThrottlingSpares(user, guest.member(unique()), user.dialingFrom("127.0.0.2"))
}

func TestAccessThrottlingCountsDifferentPasswordsAndRefusesALongWait(t *testing.T) {
	const crowd = 60 // at 5 a second, they would wait for 12 s
	user := guestOfNewVHost(t).member(unique())
	times := func(password string) []string { return strings.Fields(strings.Repeat(password+" ", crowd)) }
	start := time.Now()
	equal(t, "a stale password is accepted", user.acceptedOf("stale"), 0)
	notBefore(t, start, 100)
	equal(t, "a stale password is accepted", user.acceptedOf(times("stale")...), 0)
	equal(t, "logins accepted after one stale password", user.acceptedOf(times(user.password)...), crowd)

	user.eachAtOnce(everyEntrance, func(_ *testing.T, user caller, entrance string) {
		for range 2 {
			user.withPassword(unique()).expect("a guess", publishing(entrance, "t"), badLogin)
		}
	})
	answers, reasons := user.startLogins(new(atomic.Int64), numbered(crowd)...), ""
	for range crowd {
		reasons += await(t, "the answer to a guess", answers).reason
	}
	expectMention(t, reasons, "too many")
}

func adminVariables(admin caller) []string {
	return []string{"WARREN_ADMIN_USER=" + admin.user, "WARREN_ADMIN_PASSWORD=" + admin.password}
}

// startWith is start with environment variables.
func (n *node) startWith(env []string) {
	n.t.Helper()
	n.process = launchFor(n.t, env, serveArgs(n.dataDir, n.flags...)...)
	var err error
	n.addresses, err = n.process.awaitReady()
	check(n.t, err)
}

// unstartedBroker is ownBroker before its start, with a data directory that does not exist yet.
func unstartedBroker(t *testing.T, flags ...string) *node {
	warrenOnly(t)
	t.Parallel()
	return &node{t: t, dataDir: filepath.Join(t.TempDir(), "data"), flags: flags}
}

func TestAccessVariablesMakeAnAdministratorAtEveryStart(t *testing.T) {
	n := unstartedBroker(t, "--vhosts", "plant", "--mqtt-vhost", "office")
	first, second := n.as("ada", "first").in("/"), n.as("ada", "second").in("/")
	n.startWith(adminVariables(first))
	first.expectEverywhere("first start", "t", allowed)
	first.banish(first)
	first.manage(http.MethodPut, texts{"tags": ""}, "users", first.user)
	n.stop()

	n.startWith(adminVariables(second))
	first.expect("the earlier password", publishing("http", "t"), badLogin)
	for _, vhost := range []string{"/", "plant", "office"} {
		second.in(vhost).expect("all rights in "+vhost, subscribing("amqp", "t"), allowed)
	}
	second.putUser("another", "")
	if info, err := os.Stat(n.dataDir); runtime.GOOS != "windows" {
		check(t, err)
		equal(t, "others' access to the data directory", info.Mode().Perm()&0o077, 0)
	}
}

func TestAccessAdministratorNeedsBothVariables(t *testing.T) {
	n := unstartedBroker(t)
	for given, missing := range map[string]string{"WARREN_ADMIN_USER=ada": "password", "WARREN_ADMIN_PASSWORD=secret": "user"} {
		p := launchFor(t, []string{given}, serveArgs(n.dataDir)...)
		check(t, p.awaitExit())
		equal(t, "exit status", p.cmd.ProcessState.ExitCode(), 1)
		expectMention(t, p.log(), "admin", missing)
	}
}

func TestAccessNoSecretIsLoggedOrPrinted(t *testing.T) {
	issuer := newTokenIssuer(t)
	n := unstartedBroker(t, append(issuer.flags(), "--log-level", "debug")...)
	admin := n.as("ada", unique())
	n.startWith(adminVariables(admin))
	user, slow := admin.member("user"), admin.member("slow").withPassword(unique())
	admin.manage(http.MethodPut, texts{"password": slow.password, "tags": ""}, "users", slow.user)
	malformed, streamToken := unique(), user.http().token()
	admin.api().call(http.MethodPut, "/users/bad", `{"password":"`+malformed+`","tags":7}`)
	admin.api().call(http.MethodPut, "/users/bad", `{"password_hash":"`+malformed+`","tags":""}`)
	good, expired := issuer.token(nil), issuer.token(jwt.MapClaims{"exp": 1})
	secrets := []string{malformed, streamToken, quickHash(user.password), admin.storedPassword(slow).Hash}

	for _, tc := range []struct {
		caller
		want verdicts
	}{
		{admin, allowed}, {user, allowed}, {slow, allowed}, {n.as("any", good), allowed}, {user.in("missing"), append(verdicts{"http 404"}, append(badLogin, noVHost...)...)},
		{user.withPassword(unique()), badLogin}, {n.as("nobody", unique()), badLogin}, {n.as("any", expired), badLogin},
	} {
		tc.expectEverywhere(tc.user, "t", tc.want)
		signature := tc.password[strings.LastIndex(tc.password, ".")+1:]
		secrets = append(secrets, signature, base64.StdEncoding.EncodeToString([]byte(tc.user+":"+tc.password)))
	}
	page := n.as("", "").http()
	for _, token := range []string{streamToken, good, expired} {
		page.verdictOn("GET /events/t?access_token="+token, "")
		page.verdictOn("GET /events/a/%23/b?unknown=1&access_token="+token, "")
		page.verdictOn("POST /topics/t", "", "Authorization", "Bearer "+token)
	}
	t.Log("renewal:", n.as("any", good).amqp().conn.UpdateSecret(expired, "renewal"))
	n.stop()

	config := exec.CommandContext(t.Context(), warrenBinary, append([]string{"config"}, n.flags...)...)
	config.Env = adminVariables(admin)
	printed, err := config.CombinedOutput()
	check(t, err)
	expectMention(t, string(printed), tokenIssuerName)
	expectMention(t, n.process.log(), `"DEBUG"`, "login")
	for line := range strings.Lines(n.process.log() + string(printed)) {
		for _, secret := range secrets {
			if strings.Contains(line, secret) {
				t.Errorf("the secret %q is in %s", secret, line)
			}
		}
	}
}
