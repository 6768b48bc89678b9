package conformance

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/text/encoding/unicode"
)

// The files of testdata/definitions are RabbitMQ's own exports of one setup, by its API or by rabbitmqctl.
const plant, plantFile = "usine-é", "testdata/definitions/rabbitmq-4.2.5-api.json"

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func (b *broker) exportDefinitions() string {
	b.t.Helper()
	api := guestOf(b).api()
	reply := api.call(http.MethodGet, "/definitions", "")
	api.expectStatus(reply, http.StatusOK)
	return string(reply.body)
}

// expectPlant uses the accounts, routes and policy of that setup.
func (b *broker) expectPlant() *amqpClient {
	t := b.t
	t.Helper()
	zoe, lamp := b.as("zoë", "mot de passé").in(plant), b.as("lamp-1", "lamp secret").in(plant)
	zoe.expectEverywhere("a hash by SHA-256", "t", allowed)
	lamp.expect("a hash by SHA-512", publishing("mqtt", "lamps/lamp-1/state"), allowed)
	lamp.expect("another's topic", publishing("amqp", "lamps/lamp-2/state"), forbidden)
	zoe.withPassword("wrong").expect("a wrong password", publishing("http", "t"), badLogin)
	b.as("certificate-only", "").in(plant).expect("no password", publishing("http", "t"), badLogin)

	c := b.as("ada", "correct horse").in(plant).amqp()
	c.publish("shop", "order.new", "1", "2", "3")
	c.expectQueue("orders", "2", "3")
	c.expectEventually("dead", "1")
	return c
}

func TestDefinitionsFromRabbitMQImportWithTheirPasswords(t *testing.T) {
	t.Parallel()
	for export, notHonoured := range map[string]string{
		"3.8.19-api": "ha-mode", "3.13.7-api": "ha-mode", "4.2.5-api": "no streams",
		// rabbitmqctl leaves out internal exchanges, but not their bindings.
		"4.2.5-ctl": "no exchange 'sorter'",
	} {
		t.Run(export, func(t *testing.T) {
			n := ownBroker(t)
			expectRun(t, n.operate("definitions", "import", "testdata/definitions/rabbitmq-"+export+".json"), 0, "users 5", "federation-upstream", notHonoured)
			n.kill()
			n.start()
			if c := n.expectPlant(); strings.HasSuffix(export, "-api") {
				c.send("shop", "news", amqp.Publishing{Body: []byte("calm")}, amqp.Publishing{Body: []byte("urgent"), Headers: amqp.Table{"urgent": true, "level": 3}})
				c.expectQueue("dépêches", "urgent")
			}
		})
	}
}

func TestDefinitionsAreTheSameHoweverTheyWereSavedAndAfterAnExport(t *testing.T) {
	n := ownBroker(t, "--definitions-path", plantFile)
	want := n.exportDefinitions()
	var indented bytes.Buffer
	check(t, json.Indent(&indented, []byte(readText(t, plantFile)), " ", "\t"))
	windows := strings.ReplaceAll(indented.String(), "\n", " \r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	check(t, err)
	for form, text := range map[string]string{
		"tabs and CRLF": windows, "a byte order mark": "\ufeff" + windows, "UTF-16": utf16,
		"escaped accents": strings.ReplaceAll(windows, "é", `\u00e9`), "Warren's export": want,
	} {
		t.Run(form, func(t *testing.T) {
			equal(t, "definitions", ownBroker(t, "--definitions-path", configFile(t, text)).exportDefinitions(), want)
		})
	}
}

func TestBadDefinitionsNameTheirLineAndChangeNothing(t *testing.T) {
	n := ownBroker(t)
	before, api := n.exportDefinitions(), guestOf(&n.broker).api()
	const sound = `{"users": [{"name": "new", "password": "p"}], "vhosts": [{"name": "v"}], "exchanges": [{"vhost": "/", "name": "x", "type": "topic"}],` + "\n\n"
	for rest, cause := range map[string]string{
		`"queues": [{"vhost": "/", "name": "q"},]}`:                                                                  "']'",
		`"queues": [{"vhost": "/", "name": "caf` + "\xe9" + `"}]}`:                                                   "UTF-8",
		`"queues": [{"vhost": "/"}]}`:                                                                                `no "name"`,
		`"queues": [{"vhost": "typo", "name": "q"}]}`:                                                                "vhost does not exist",
		`"queues": [{"vhost": "v", "name": "q", "arguments": {"x-max-length": -1}}]}`:                                "x-max-length",
		`"permissions": [{"vhost": "v", "user": "new", "configure": "(", "write": "", "read": ""}]}`:                 "regular expression",
		`"bindings": [{"vhost": "/", "source": "x", "destination": "typo", "destination_type": "queue"}]}`:           "typo",
		`"policies": [{"vhost": "/", "name": "p", "pattern": "", "definition": {"overflow": "spill"}}]}`:             "overflow",
		`"queues": [{"vhost": "/", "name": "only under strict", "arguments": {"x-queue-type": "stream"}}], "z": []}`: "no streams",
	} {
		reply := api.call(http.MethodPost, "/definitions?strict=true", sound+rest)
		api.expectStatus(reply, http.StatusBadRequest)
		var answer struct{ Reason string }
		decodeJSON(t, string(reply.body), &answer)
		expectMention(t, answer.Reason, "line 3", cause)
	}
	expectRun(t, n.operate("definitions", "import", plantFile, "--dry-run"), 0, "would import", "no streams")
	equal(t, "definitions", n.exportDefinitions(), before)
}

func TestDefinitionsOfOneVHostMoveToAnother(t *testing.T) {
	n := ownBroker(t, "--definitions-path", plantFile)
	file, staging := filepath.Join(t.TempDir(), "plant.json"), guestOf(&n.broker).newVHost("staging")
	expectRun(t, n.operate("definitions", "export", file, "--vhost", plant), 0, "exported")
	expectRun(t, n.operate("definitions", "import", file), 4, "--vhost")
	expectRun(t, n.operate("definitions", "import", file, "--vhost", "staging"), 0, "queues 3")
	c := staging.amqp()
	c.publish("shop", "order.new", "1", "2", "3")
	c.expectQueue("orders", "2", "3")
}

func TestDefinitionsAtStartUp(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write("a-queues.json", `{"queues": [{"vhost": "/", "name": "jobs"}]}`)
	write("b-users.json", `{"users": [{"name": "ada", "password": "p"}],
		"permissions": [{"vhost": "/", "user": "ada", "configure": ".*", "write": ".*", "read": ".*"}]}`)
	n := ownBroker(t, "--definitions-path", dir, "--definitions-skip-if-unchanged")
	ada := n.as("ada", "p").in("/")
	guestOf(&n.broker).expect("guest", publishing("http", "t"), badLogin)
	ada.amqp().publish("", "jobs", "m")
	deleted, err := ada.amqp().QueueDelete("jobs", false, false, false)
	check(t, err)
	equal(t, "messages in the queue of the file", deleted, 1)
	hasJobs := func() bool {
		n.stop()
		n.start()
		return errorOf(ada.amqp().QueueDeclarePassive("jobs", true, false, false, false, nil)) == nil
	}
	equal(t, "imported again while unchanged", hasJobs(), false)
	write("c.json", "{}")
	equal(t, "imported again after a change", hasJobs(), true)

	n.stop()
	write("c.json", "{\n  queues: []\n}")
	expectRefusal(t, serveArgs(n.dataDir, n.flags...), "c.json", "line 2")
}

func TestDefinitionsDoNotPassOverMistakes(t *testing.T) {
	n := ownBroker(t)
	load := func(text string, status int, causes ...string) {
		t.Helper()
		expectRun(t, n.operate("definitions", "import", configFile(t, text)), status, causes...)
	}
	load(`{"error": "not_authorized", "reason": "Not_Authorized"}`, 4, "not definitions", `"error"`)
	load(`{"queues": [{"vhost": "/", "name": "q", "lasting": true, "args": {}}]}`, 0, `"lasting"`, `"args"`, "not honoured: 2")
	load(`{"exchanges": [{"vhost": "/", "name": "amq.topic", "type": "fanout"}, {"vhost": "/", "name": "amq.direct", "type": "direct"}]}`,
		0, `"amq.topic"`, "stays as it is", "not honoured: 1")
}
