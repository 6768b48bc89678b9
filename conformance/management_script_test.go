package conformance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// apiScript plays a file of testdata/management. That has calls, each followed by a line with the answer that
// RabbitMQ 4.2 gives as well:
//
//	[warren] [@USER:PASSWORD] METHOD PATH [BODY]
//		STATUS [Location:TEXT] [PATTERN]
//
// "warren" marks a call whose answer is Warren's own. "@each" makes it as every one of
// scriptUsers, and has a status for each. $V is a new vhost.
type apiScript struct {
	*broker
	api *httpClient
	// inCalls and inAnswers have the variables, each with its value.
	inCalls, inAnswers []string
	vhost              string
}

var scriptUsers = []struct {
	tag      string
	admitted bool
}{{"", true}, {"management", false}, {"management", true}, {"policymaker", true}, {"monitoring", true}, {"monitoring", false}, {"administrator", true}}

func TestManagementAPIAnswersAsRabbitMQDoes(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/management/*.txt")
	check(t, err)
	equal(t, "scripts", len(files), 9)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			check(t, err)
			s := newScript(sharedBroker(t))
			if strings.Contains(string(text), "@each") {
				s.addUsers()
			}
			if strings.Contains(string(text), "$CONN") {
				s.addClient()
			}
			for pair := range slices.Chunk(strings.Split(strings.TrimSpace(string(text)), "\n"), 2) {
				if call, own := strings.CutPrefix(pair[0], "warren "); !own || externalBroker() == "" {
					s.play(call, strings.TrimSpace(pair[1]))
				}
			}
		})
	}
}

func newScript(b *broker) *apiScript {
	if b.addresses["http"] == "" {
		b.t.Skip("CONFORMANCE_BROKER has no http port")
	}
	client := &http.Client{Transport: &http.Transport{}, Timeout: patience}
	b.t.Cleanup(client.CloseIdleConnections)
	s := &apiScript{broker: b, api: &httpClient{b.t, client, "http://" + b.addresses["http"] + "/api/", "guest:guest"}, vhost: unique()}
	var overview struct {
		Node    string
		Cluster string `json:"cluster_name"`
	}
	s.api.decode(s.send("GET overview"), http.StatusOK, &overview)
	_, port, _ := strings.Cut(b.addresses["amqp"], ":")
	s.inCalls = []string{"$V", s.vhost, "$NODE", overview.Node, "$CLUSTER", overview.Cluster, "$AMQPPORT", port}
	s.inAnswers = slices.Clone(s.inCalls)
	s.create("vhosts/$V", "{}")
	return s
}

// create deletes it again when the test ends.
func (s *apiScript) create(path, body string) {
	s.play("PUT "+path+" "+body, "201")
	s.t.Cleanup(func() { s.send("DELETE " + path) })
}

func (s *apiScript) addUser(name, tag string, admitted bool) {
	s.create("users/"+name, `{"password_hash":"`+quickHash("p")+`","tags":"`+tag+`"}`)
	if admitted {
		s.play("PUT permissions/$V/"+name+` {"configure":".*","write":".*","read":".*"}`, "201")
	}
}

func (s *apiScript) addUsers() {
	for i, u := range scriptUsers {
		s.addUser(fmt.Sprint("$V-", i), u.tag, u.admitted)
	}
}

// addClient connects the user $V-client as $CONN, which holds one of the two messages of the queue "q".
func (s *apiScript) addClient() {
	s.addUser("$V-client", "", true)
	conn, err := amqp.DialConfig("amqp://"+s.vhost+"-client:p@"+s.addresses["amqp"],
		amqp.Config{Vhost: s.vhost, Properties: amqp.Table{"connection_name": "worker"}})
	check(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() }) // the script may have closed it
	ch, err := conn.Channel()
	check(s.t, err)
	check(s.t, ch.Confirm(false))
	check(s.t, ch.Qos(1, 0, false))
	check(s.t, errorOf(ch.QueueDeclare("q", true, false, false, false, nil)))
	for range 2 {
		confirmation, err := ch.PublishWithDeferredConfirm("", "q", false, false, amqp.Publishing{Body: []byte("m")})
		check(s.t, err)
		equal(s.t, "confirmed", confirmation.Wait(), true)
	}
	deliveries, err := ch.Consume("q", "tag", false, false, false, false, nil)
	check(s.t, err)
	await(s.t, "a delivery", deliveries)
	name := conn.LocalAddr().String() + " -> " + conn.RemoteAddr().String()
	s.inCalls, s.inAnswers = append(s.inCalls, "$CONN", url.PathEscape(name)), append(s.inAnswers, "$CONN", name)
	s.play("GET channels/$CONN%20%281%29", "200")
}

func (s *apiScript) send(call string) httpReply {
	api := *s.api
	call = strings.NewReplacer(s.inCalls...).Replace(call)
	if rest, found := strings.CutPrefix(call, "@"); found {
		api.login, call, _ = strings.Cut(rest, " ")
	}
	parts := append(strings.SplitN(call, " ", 3), "")
	return api.call(parts[0], parts[1], parts[2], "Content-Type", "application/json")
}

func (s *apiScript) play(call, want string) {
	s.t.Helper()
	if rest, found := strings.CutPrefix(call, "@each "); found {
		statuses := strings.Fields(want)
		for i := range scriptUsers {
			s.play(fmt.Sprintf("@$V-%d:p %s", i, rest), statuses[i])
		}
		return
	}
	want = strings.NewReplacer(s.inAnswers...).Replace(want)
	// RabbitMQ's counts are seconds old. Warren's must be right at once.
	mayLag := externalBroker() != "" && strings.Contains(call, "GET ")
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		if difference := s.compare(s.send(call), want); difference == "" {
			return
		} else if !mayLag || time.Now().After(deadline) {
			s.t.Errorf("%s: %s", call, difference)
			return
		}
	}
}

func (s *apiScript) compare(reply httpReply, want string) (difference string) {
	status, rest, _ := strings.Cut(want, " ")
	if status != strconv.Itoa(reply.status) {
		return fmt.Sprintf("got status %d with %s, want %s", reply.status, abridge(string(reply.body)), status)
	}
	if location, found := strings.CutPrefix(rest, "Location:"); found {
		if got := reply.header.Get("Location"); got != location {
			return fmt.Sprintf("got Location %q, want %q", got, location)
		}
	} else if rest != "" {
		var got, pattern any
		decodeJSON(s.t, string(reply.body), &got)
		decodeJSON(s.t, rest, &pattern)
		return mismatch("answer", got, pattern)
	}
	return ""
}

// mismatch lets an object have more fields than its pattern. "<number>" and the like stand for any
// value of that type, and a list that ends in "..." has the others in any order, among more.
func mismatch(where string, got, pattern any) (difference string) {
	if pattern == kindOf(got) {
		return ""
	} else if kindOf(pattern) != kindOf(got) {
		return fmt.Sprintf("%s is %s, want %v", where, abridge(got), pattern)
	}
	switch pattern := pattern.(type) {
	case map[string]any:
		for name, want := range pattern {
			if value, found := got.(map[string]any)[name]; !found {
				return where + " lacks " + name
			} else if difference = mismatch(where+"."+name, value, want); difference != "" {
				return difference
			}
		}
	case []any:
		return listMismatch(where, got.([]any), pattern)
	default:
		if got != pattern {
			return fmt.Sprintf("%s is %v, want %v", where, got, pattern)
		}
	}
	return ""
}

func listMismatch(where string, got, pattern []any) (difference string) {
	if last := len(pattern) - 1; last >= 0 && pattern[last] == "..." {
		for _, want := range pattern[:last] {
			if !slices.ContainsFunc(got, func(value any) bool { return mismatch("", value, want) == "" }) {
				return fmt.Sprintf("%s has nothing like %v", where, want)
			}
		}
		return ""
	}
	if len(got) != len(pattern) {
		return fmt.Sprintf("%s has %d elements, want %d", where, len(got), len(pattern))
	}
	for i := 0; i < len(got) && difference == ""; i++ {
		difference = mismatch(fmt.Sprintf("%s[%d]", where, i), got[i], pattern[i])
	}
	return difference
}

func kindOf(value any) string {
	switch value.(type) {
	case bool:
		return "<bool>"
	case json.Number:
		return "<number>"
	case string:
		return "<text>"
	case []any:
		return "<list>"
	case map[string]any:
		return "<object>"
	}
	return "<null>"
}
