package conformance

import (
	"net/http"
	"testing"
)

func TestAccessRevocationEndsConnectionsPollsAndStreams(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	for name, tc := range map[string]struct {
		revoke      func(guest, user caller)
		then        verdicts
		sparesOther bool // than consumers
	}{
		"user deleted": {caller.deleteUser, badLogin, false},
		"vhost lost":   {caller.banish, noVHost, false},
		"read lost":    {func(guest, user caller) { guest.permit(user, ".*", ".*", "^other$") }, forbidden, true},
	} {
		t.Run(name, func(t *testing.T) {
			guest := guestOfNewVHost(t)
			user, bystander := guest.member(unique()), guest.member(unique()).visit("stomp", "t")
			web, page := user.http(), guest.broker.as("", "").in(guest.vhost).http()
			queue, withToken := web.boundQueue(), "t?access_token="+web.token()
			poll, stream := web.begin("/queues/"+queue+"/receive?wait=60", ""), page.events(withToken)
			consumers := []visitor{user.visit("mqtt5", "$share/g/t")}
			var publishers []visitor
			for _, entrance := range everyEntrance {
				consumers = append(consumers, user.visit(entrance, "t"))
				if entrance != "http" {
					publishers = append(publishers, user.visit(entrance, ""))
				}
			}
			web.expect(queue, "wait=0.1") // gives the first poll time to arrive

			tc.revoke(guest, user)
			for _, consumer := range consumers {
				consumer.awaitEnd()
			}
			stream.awaitEnd()
			ended := append(verdicts{"http 403"}, tc.then...)
			expectVerdict(t, "the poll", poll().verdict(), ended)
			expectVerdict(t, "the stream's token", page.verdictOn("GET /events/"+withToken, ""), ended)
			for _, publisher := range publishers {
				if tc.sparesOther {
					user.require("publishing", publisher.publish("other", ""))
				} else {
					publisher.awaitEnd()
				}
			}
			user.eachAtOnce(plainEntrances, func(_ *testing.T, user caller, entrance string) {
				user.expect("subscribing again", subscribing(entrance, "t"), tc.then)
			})
			guest.announce("t")
			equal(t, "the bystander's message", bystander.next(), "t")
		})
	}
}

func TestAccessOtherChangesApplyFromTheNextOperation(t *testing.T) {
	guest := guestOfNewVHost(t)
	for name, revoke := range map[string]func(user caller){
		"write":       func(user caller) { guest.permit(user, ".*", "", ".*") },
		"topic write": func(user caller) { guest.permitTopics(user, "^other$", ".*") },
	} {
		user, visitors := guest.member(unique()), map[string]visitor{}
		for _, entrance := range everyEntrance {
			visitors[entrance] = user.visit(entrance, "")
			user.require("publishing", visitors[entrance].publish("t", "before"))
		}
		mortal := user.withSession(mqttLogin{will: mqttMessage(1, "t", "will")}).mqtt()
		observer := guest.mqtt().subscribe(1, "t")
		revoke(user)
		mortal.vanish()
		for entrance, v := range visitors {
			expectVerdict(t, entrance+" without "+name, v.publish("t", "after"), forbidden)
		}
		observer.expectOnly()
	}
}

func TestAccessTopicReadAppliesFromTheNextDelivery(t *testing.T) {
	guest := guestOfNewVHost(t)
	user, readers := guest.member(unique()), map[string]visitor{}
	for _, entrance := range everyEntrance {
		readers[entrance] = user.visit(entrance, "+/+")
	}
	sleeper := user.withSession(mqttStored("sleeper"))
	sleeper.mqtt().subscribe(1, "+/+").disconnect()
	expect := func(want ...string) {
		t.Helper()
		guest.announce("secret/x", "open/x")
		for entrance, reader := range readers {
			for _, body := range want {
				equal(t, "message for "+entrance, reader.next(), body)
			}
		}
	}
	expect("secret/x", "open/x")
	guest.permitTopics(user, openTopics, openOrWildcard)
	expect("open/x")
	sleeper.mqtt().expectBodies("open/x", "open/x")
	guest.manage(http.MethodDelete, nil, "topic-permissions", guest.vhost, user.user)
	expect("secret/x", "open/x")
}

func TestAccessNewPasswordEndsNoConnection(t *testing.T) {
	guest := guestOfNewVHost(t)
	old, readers := guest.member(unique()), map[string]visitor{}
	for _, entrance := range everyEntrance {
		readers[entrance] = old.visit(entrance, "t")
	}
	renewed := guest.putUser(old.user, "")
	old.expectEverywhere("old password", "other", badLogin)
	renewed.expectEverywhere("new password", "other", allowed)
	guest.announce("t")
	for entrance, reader := range readers {
		equal(t, "message for "+entrance, reader.next(), "t")
	}
}

func TestAccessSessionBelongsToTheUserWhoBeganIt(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		guest, stored := guestOf(&n.broker), mqttStored("device")
		owner, rival := guest.member("owner").withSession(stored), guest.member("rival").withSession(stored)
		expectRefused := func(when string) {
			t.Helper()
			for _, version := range []mqttVersion{mqtt311, mqtt5} {
				rival.expect("resuming "+when, connectingByMQTT(version, stored), forbidden)
				rival.expect("starting afresh "+when, connectingByMQTT(version, mqttLogin{id: stored.id}), forbidden)
			}
		}
		c := owner.mqtt().subscribe(1, "t")
		expectRefused("while the owner is there")
		c.ping()
		c.disconnect()
		guest.announce("t")
		expectRefused("while the owner is away")
		restart()
		expectRefused("after a restart")
		c = owner.mqtt().accepted(true)
		c.expectBodies("t")
		c.disconnect()

		for _, revoke := range []func(guest, user caller){caller.banish, caller.deleteUser} {
			guest.announce("t")
			revoke(guest, owner)
			c = rival.mqtt().accepted(false)
			guest.announce("t")
			c.expectOnly()
			c.subscribe(1, "t").disconnect()
			owner, rival = rival, guest.member(unique()).withSession(stored)
		}
	})
}

func TestAccessUsersAndRightsSurviveACrash(t *testing.T) {
	n := ownBroker(t)
	guest := guestOf(&n.broker).newVHost("plant")
	confined, deleted, banished := guest.confined("confined", openTopics, ""), guest.member("deleted"), guest.member("banished")
	reader, old, watcher := guest.member("reader"), guest.member("renewed"), guest.putUser("watcher", "monitoring")
	renewed := old.withPassword("a slow one")
	guest.manage(http.MethodPut, texts{"password": renewed.password, "tags": ""}, "users", old.user)
	guest.permit(reader, "", "", ".*")
	guest.banish(banished)
	guest.deleteUser(deleted)
	guest.in("/").banish(guest)
	n.kill()
	n.start()

	try := publishing("mqtt5", "open/x")
	confined.expect("an allowed topic", try, allowed)
	confined.expect("another topic", publishing("mqtt5", "secret/x"), forbidden)
	deleted.expect("the deleted user", try, badLogin)
	banished.expect("the user who lost the vhost", try, noVHost)
	reader.expect("the user who lost write", try, forbidden)
	old.expect("the old password", try, badLogin)
	renewed.expect("the new password", try, allowed)
	guest.in("/").expect("guest, who lost the vhost", try, noVHost)
	expectVerdict(t, "the tag", watcher.api().verdictOn("GET /whoami", ""), allowed)
	guest.putUser(deleted.user, "").expect("a new user of the deleted one's name", try, noVHost)
}

func TestAccessManagementShowsWhatWasPutAndRefusesNonsense(t *testing.T) {
	guest := guestOfNewVHost(t)
	api, user := guest.api(), guest.confined(unique(), "^w", "^r").user
	place := guest.vhost + "/" + user
	guest.manage(http.MethodPut, map[string]any{"tags": []string{"monitoring", "management"}}, "users", user)
	for _, tc := range []struct{ path, body, cause string }{
		{"/permissions/" + place, `{"configure":"(","write":"","read":""}`, "("},
		{"/permissions/" + place, `{"configure":"a(?!mq)","write":"","read":""}`, "(?!"},
		{"/topic-permissions/" + place, `{"exchange":"amq.topic","write":"[","read":""}`, "["},
		{"/permissions/missing/" + user, `{"configure":"","write":"","read":""}`, "missing"},
		{"/permissions/" + guest.vhost + "/missing", `{"configure":"","write":"","read":""}`, "missing"},
		{"/users/" + user, `{"password_hash":"c2FsdA==","hashing_algorithm":"rot13","tags":""}`, "rot13"},
		{"/users/" + user, `{"password_hash":"?","tags":""}`, "base64"},
		{"/users/" + user, `{`, ""},
	} {
		reply := api.call(http.MethodPut, tc.path, tc.body, "Content-Type", "application/json")
		expectVerdict(t, tc.body, reply.verdict(), verdicts{"http 400", "http 404"})
		expectMention(t, string(reply.body), tc.cause)
	}

	rights := texts{"user": user, "vhost": guest.vhost, "configure": ".*", "write": ".*", "read": ".*"}
	topicRights := texts{"user": user, "vhost": guest.vhost, "exchange": "amq.topic", "write": "^w", "read": "^r"}
	var one texts
	api.decode(api.call(http.MethodGet, "/permissions/"+place, ""), http.StatusOK, &one)
	equal(t, "permissions", one, rights)
	for path, want := range map[string]texts{"/permissions": rights, "/topic-permissions": topicRights, "/topic-permissions/" + place: topicRights} {
		var all, found []texts
		api.decode(api.call(http.MethodGet, path, ""), http.StatusOK, &all)
		for _, item := range all {
			if item["user"] == user {
				found = append(found, item)
			}
		}
		equal(t, path, found, []texts{want})
	}
	var account struct {
		Name string
		Tags []string
	}
	api.decode(api.call(http.MethodGet, "/users/"+user, ""), http.StatusOK, &account)
	equal(t, "name and tags", append(account.Tags, account.Name), []string{"monitoring", "management", user})
}

func TestAccessANewPasswordAloneLeavesTheTags(t *testing.T) {
	admin := guestOfNewVHost(t).putUser(unique(), "administrator")
	admin.manage(http.MethodPut, texts{"password": "next"}, "users", admin.user)
	admin.withPassword("next").manage(http.MethodGet, nil, "users")
}
