package conformance

import (
	"net/http"
	"strings"
	"testing"
)

// operator gives a member the tag that opens the management API.
func (c caller) operator(user caller) *httpClient {
	c.manage(http.MethodPut, texts{"tags": "management"}, "users", user.user)
	return user.api()
}

func TestInspectingNeedsATagTheVHostAndAClientsPermissions(t *testing.T) {
	guest := guestOfNewVHost(t)
	queue := guest.http().boundQueue("#")
	guest.announce("kept")
	untagged, stranger, reader, writer := guest.member(unique()), guest.member(unique()), guest.member(unique()), guest.member(unique())
	guest.banish(stranger)
	guest.permit(reader, ".*", "", ".*")
	guest.permit(writer, ".*", ".*", "")
	users := map[string]*httpClient{"tag": untagged.api(), "vhost": guest.operator(stranger), "write": guest.operator(reader), "read": guest.operator(writer)}
	messages, all := "/queues/"+guest.vhost+"/"+queue+"/messages", `{"all":true}`
	for _, tc := range []struct{ method, path, body, needs string }{
		{http.MethodGet, messages, "", "read"},
		{http.MethodPost, messages + "/delete", all, "read"},
		{http.MethodPost, messages + "/move", `{"all":true,"destination":"` + queue + `"}`, "read write"},
		{http.MethodPost, messages + "/redrive", all, "read"},
		{http.MethodGet, "/delayed/" + guest.vhost, "", ""},
		{http.MethodPost, "/delayed/" + guest.vhost + "/cancel", all, ""},
		{http.MethodGet, "/retained/" + guest.vhost, "", "read"},
		{http.MethodDelete, "/retained/" + guest.vhost + "?filter=%23", "", "write"},
		{http.MethodPost, "/exchanges/" + guest.vhost + "/amq.topic/explain", `{"topic":"a"}`, ""},
		{http.MethodGet, "/exchanges/" + guest.vhost + "/amq.topic/watch", "", "read"},
	} {
		for lacking := range strings.FieldsSeq("tag vhost " + tc.needs) {
			expectVerdict(t, tc.path+" without "+lacking, users[lacking].call(tc.method, tc.path, tc.body).verdict(), verdicts{"http 401"})
		}
	}
	equal(t, "the queue", payloadsOf(guest.api().glimpses(messages, "")), "kept")
}

func TestInspectingKeepsToTopicPermissionsAndToTheQueuesThatMayBeRead(t *testing.T) {
	guest := guestOfNewVHost(t)
	user := guest.confined(unique(), `^own\.`, `^own\.`)
	api, web := guest.operator(user), guest.http()
	next := api.watch("/exchanges/" + guest.vhost + "/amq.topic")
	for _, topic := range []string{"other/a", "own/a"} {
		web.publish("/topics/"+topic+"?retain=true", topic)
	}
	retained := "/retained/" + guest.vhost
	equal(t, "what is watched and listed", []string{next().Topic, payloadsOf(api.glimpses(retained, ""))}, []string{"own/a", "own/a"})
	expectMention(t, api.rearrange(http.MethodDelete, retained+"?filter=%23", "", 1), "no permission")
	equal(t, "what is left", payloadsOf(guest.api().glimpses(retained, "")), "other/a")

	guest.permit(user, ".*", ".*", `^(own|amq\.default)$`)
	guest.announce("own/b")
	expectMention(t, next().Reason, "refused")
	next = api.watch("/exchanges/" + guest.vhost + "/amq.default")
	for _, queue := range []string{"other", "own"} {
		web.publish("/queues/"+queue+"/messages", queue)
		web.expectStatus(web.call(http.MethodPost, "/queues/"+queue+"/nack?delay=600", `{"receipts":["`+web.receive(queue, "")[0].Receipt+`"]}`), http.StatusOK)
	}
	delayed := "/delayed/" + guest.vhost
	equal(t, "what is watched and listed", []string{next().Payload, payloadsOf(api.glimpses(delayed, ""))}, []string{"own", "own"})
	api.rearrange(http.MethodPost, delayed+"/cancel", `{"all":true}`, 1)
	equal(t, "what is left", payloadsOf(guest.api().glimpses(delayed, "")), "other")
}
