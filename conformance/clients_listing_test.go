package conformance

import (
	"net/http"
	"net/url"
	"testing"
)

func (c caller) connections(query string) (all []any) {
	c.broker.t.Helper()
	api := c.api()
	api.decode(api.call(http.MethodGet, "/vhosts/"+c.vhost+"/connections?"+query, ""), http.StatusOK, &all)
	return all
}

func expectLike(t *testing.T, got any, pattern string) {
	t.Helper()
	var want any
	decodeJSON(t, pattern, &want)
	equal(t, "difference", mismatch("answer", got, want), "")
}

func TestConnectionsOfEveryProtocolAreListedAndCanBeClosed(t *testing.T) {
	guest := guestOfNewVHost(t)
	expectDismissed := guest.crowd()
	const device, page = `"client_id": "<text>", "subscriptions": [{"filter": "t", "qos": 1}]`, `"subscriptions": [{"destination": "/topic/t"}]`
	all := guest.connections("sort=protocol")
	expectLike(t, all, `[
		{"protocol": "AMQP 0-9-1", "user": "guest", "channels": 1},
		{"protocol": "HTTP events", "subscriptions": [{"filter": "t"}]},
		{"protocol": "MQTT 3-1-1", `+device+`}, {"protocol": "MQTT 5-0", `+device+`},
		{"protocol": "STOMP 1.2", `+page+`},
		{"protocol": "Web MQTT 3-1-1", `+device+`}, {"protocol": "Web MQTT 5-0", `+device+`},
		{"protocol": "Web STOMP 1.2", `+page+`}]`)

	api := guest.api()
	for _, conn := range all {
		path := "/connections/" + url.PathEscape(conn.(map[string]any)["name"].(string))
		api.expectStatus(api.call(http.MethodDelete, path, "", "X-Reason", "moving house"), http.StatusNoContent)
	}
	expectDismissed("moving house")
	eventually(t, "none is listed", func() bool { return len(guest.connections("")) == 0 })
}

func TestAnMQTTClientIsFoundByItsIDWithTheSubscriptionsOfItsSession(t *testing.T) {
	guest := guestOfNewVHost(t)
	guest.mqtt()
	lamp := guest.withSession(mqttStored("lamp-é"))
	lamp.mqtt().subscribe(2, "lamps/+/set").disconnect()
	eventually(t, "it has gone", func() bool { return len(guest.connections("")) == 1 })
	lamp.mqtt().subscribe(1, "$share/crew/jobs/#")
	expectLike(t, guest.connections("name=LAMP-"), `[{"client_id": "lamp-é", "subscriptions": [
		{"filter": "lamps/+/set", "qos": 2, "group": ""}, {"filter": "jobs/#", "qos": 1, "group": "crew"}, "..."]}]`)
}
