package conformance

import "testing"

func mqttInVHost(vhost string, login mqttLogin) mqttLogin {
	login.user, login.password = vhost+":guest", "guest"
	return login
}

func TestMQTTVHostComesFromTheUserNameOrElseTheListener(t *testing.T) {
	n := ownBroker(t, "--mqtt-vhost", "office", "--web-mqtt-vhost", "web", "--mqtt-vhost-listeners", "127.0.0.1:0=plant")
	b, observers := mqttBench{&n.broker, mqtt5}, map[string]*mqttPeer{}
	for _, vhost := range []string{"/", "office", "web", "plant"} {
		observers[vhost] = b.connect(mqttInVHost(vhost, mqttLogin{id: "observer"})).subscribe(1, "t")
	}
	for vhost, dial := range map[string]func() *socket{
		"office": func() *socket { return b.dial("mqtt") },
		"plant":  func() *socket { return b.dial("mqtt=plant") },
		"web":    func() *socket { _, s := b.webSocket("web-mqtt", "/ws", "mqtt"); return s },
	} {
		b.over(dial(), mqttLogin{id: "a"}).greet().publish(1, "t", vhost)
		b.over(dial(), mqttLogin{id: "b", user: "guest", password: "guest"}).greet().publish(1, "t", vhost)
		b.over(dial(), mqttInVHost("/", mqttLogin{id: unique()})).greet().publish(1, "t", "/")
	}
	observers["/"].expectBodies("/", "/", "/")
	for _, vhost := range []string{"office", "web", "plant"} {
		observers[vhost].expectBodies(vhost, vhost)
	}
}

// A login for another vhost gets nothing of a session, though it knows the client id.
func TestMQTTVHostsShareNothing(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		b, login := mqttBench{&n.broker, mqtt5}, mqttStored("device")
		stranger := b.connect(mqttInVHost("plant", login)).subscribe(1, "#").subscribe(1, mqttSys+"events/#").subscribe(1, "$share/g/t")
		owner := b.connect(login.withWill(mqttMessage(1, "t", "will"))).subscribe(1, "t")
		b.subscriber(1, "$share/g/t").post(mqttMessage(1, "t", "private").retained())
		owner.next()
		stranger.expectOnly()
		stranger.unsubscribe(mqttSys + "events/#")
		owner.ping()
		restart()

		stranger = b.resume(stranger.login)
		equal(t, "the owner's", mqttBodies(mqttCollect(2, b.resume(login))[0]), []string{"private", "will"})
		stranger.subscribe(1, "t").expectOnly()
		equal(t, "count", stranger.subscribe(0, mqttSys+"retained messages/count").next().body, "0")
	}, "--vhosts", "plant")
}
