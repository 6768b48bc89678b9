package conformance

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// salvageWithout stops a broker, changes a byte wherever its files match a pattern, and starts its salvage.
func salvageWithout(n *node, pattern string) (salvaged *node, report string) {
	n.t.Helper()
	n.stop()
	for name, content := range damageFiles(n.t, n.dataDir) {
		changed := regexp.MustCompile("(?s)"+pattern).ReplaceAllFunc(content, func(match []byte) []byte {
			return append([]byte{match[0] ^ 1}, match[1:]...)
		})
		if !bytes.Equal(changed, content) {
			check(n.t, os.WriteFile(filepath.Join(n.dataDir, name), changed, 0o600))
		}
	}
	salvaged = &node{t: n.t, dataDir: filepath.Join(n.t.TempDir(), "new")}
	report, _ = damageRun(n.t, "check", "--data-dir", n.dataDir, "--salvage", salvaged.dataDir)
	salvaged.start()
	return salvaged, report
}

func expectNoGuest(n *node) {
	n.t.Helper()
	equal(n.t, "guest's status", n.as("guest", "guest").api().call(http.MethodGet, "/whoami", "").status, http.StatusUnauthorized)
}

func TestSalvageOfTheOnlyVHostDoesNotBringGuestBack(t *testing.T) {
	n := ownBroker(t)
	guest := n.as("guest", "guest")
	admin := guest.putUser("admin", "administrator")
	guest.manage(http.MethodDelete, nil, "users", "guest")
	salvaged, report := salvageWithout(n, `v.{1,4}vhostS.{1,5}/.{1,4}serial`)
	damageSays(t, report, `vhost "/" is made anew`)
	expectNoGuest(salvaged)
	salvaged.as(admin.user, admin.password).manage(http.MethodGet, nil, "vhosts", "/")
}

func TestSalvageOfASoundDirectoryAddsNoUser(t *testing.T) {
	n := ownBroker(t)
	n.as("guest", "guest").manage(http.MethodDelete, nil, "users", "guest")
	salvaged, report := salvageWithout(n, "found nowhere")
	damageSays(t, report, "is sound")
	expectNoGuest(salvaged)
}

func TestSalvageKeepsAnEmptyVHostInWhichAUserHasRights(t *testing.T) {
	n := ownBroker(t)
	n.as("guest", "guest").newVHost("empty")
	salvaged, report := salvageWithout(n, `v.{1,4}vhostS.{1,5}empty.{1,4}serial`)
	damageSays(t, report, `vhost "empty" is made anew`)
	salvaged.as("guest", "guest").manage(http.MethodGet, nil, "vhosts", "empty")
}

func TestSalvageSheltersTheMessagesOfALostSession(t *testing.T) {
	n := ownBroker(t)
	device := n.mqttSession("device", false, false)
	device.subscribe("state/#")
	device.disconnect()
	n.mqtt().publish(1, "state/lamp", "<large 1>")
	n.amqp().awaitReady("mqtt-session-device", 1)
	salvaged, report := salvageWithout(n, `e.{1,4}vhostS.{1,5}/.{1,4}nameS.{1,5}mqtt-session-device.{1,4}user`)
	damageSays(t, report, `the session "mqtt-session-device" in vhost "/" is lost`)
	equal(t, "sheltered", damageSheltered(t, damageOutcome{report: report, salvaged: salvaged}), []string{"<large 1>"})
}

func TestCheckCountsARetainedMessageOnceAndMissesAllFilesAtOnce(t *testing.T) {
	n := ownBroker(t)
	device := n.mqttSession("device", true, false)
	n.mqttSession("writer", true, false).send(damageRetained())
	device.subscribe("state/#")
	device.expect("<retained>")
	n.stop()
	report, _ := damageRun(t, "check", "--data-dir", n.dataDir)
	damageSays(t, report, " 1 of 1 messages", "is sound")

	for _, name := range []string{"badger", "witness"} {
		check(t, os.RemoveAll(filepath.Join(n.dataDir, name)))
	}
	report, sound := damageRun(t, "check", "--data-dir", n.dataDir)
	equal(t, "sound", sound, false)
	damageSays(t, report, "files are missing")
}
