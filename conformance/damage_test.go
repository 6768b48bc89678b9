package conformance

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	amqp "github.com/rabbitmq/amqp091-go"
)

// damageImage is a data directory, and what was confirmed into it.
type damageImage struct {
	files  map[string][]byte
	queues map[string][]string
}

func damageBodies(queue string, from, to, size int) (bodies []string) {
	for i := from; i < to; i++ {
		bodies = append(bodies, fmt.Sprintf("<%s %d>%s", queue, i, strings.Repeat(string(rune('a'+i%26)), size)))
	}
	return bodies
}

// damageFiles reads a directory, without the unwritten ends of Badger's logs.
func damageFiles(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		const enough = 1 << 20
		if files[name], err = io.ReadAll(io.LimitReader(file, enough)); len(files[name]) == enough {
			files[name] = files[name][:bytes.Index(files[name], make([]byte, 4096))+32]
		}
		return err
	}))
	return files
}

func damageRetained() *packets.PublishPacket {
	p := publishPacket(1, "state/lamp", "<retained>")
	p.Retain = true
	return p
}

// damageMakeImage leaves every kind of file and value: a first run stops cleanly, and a
// second is killed. The last commit holds only the last message of "small".
func damageMakeImage(t *testing.T) *damageImage {
	n := ownBroker(t)
	image := &damageImage{queues: map[string][]string{}}
	publish := func(c *amqpClient, queue string, count, size int) {
		bodies := damageBodies(queue, len(image.queues[queue]), len(image.queues[queue])+count, size)
		c.publish("amq.direct", queue, bodies...)
		image.queues[queue] = append(image.queues[queue], bodies...)
	}
	c := n.amqp()
	for _, queue := range []string{"large", "small"} {
		check(t, errorOf(c.QueueDeclare(queue, true, false, false, false, nil)))
		check(t, c.QueueBind(queue, queue, "amq.direct", false, nil))
	}
	device := n.mqttSession("device", false, false)
	device.subscribe("state/#")
	device.disconnect()
	n.mqttSession("writer", true, false).send(damageRetained())
	c.awaitReady("mqtt-session-device", 1)
	for range 6 {
		publish(c, "large", 1, 9000)
		publish(c, "small", 50, 10)
	}
	n.stop()
	n.start()
	c = n.amqp()
	for range 4 {
		publish(c, "large", 1, 9000)
		publish(c, "small", 1, 10)
	}
	n.kill()
	image.files = damageFiles(t, n.dataDir)
	delete(image.files, "badger/LOCK")
	return image
}

// holding returns the file that holds some text, and where.
func (image *damageImage) holding(t *testing.T, text string) (name string, offset int) {
	t.Helper()
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(image.files))) {
		if offset := bytes.LastIndex(image.files[name], []byte(text)); offset >= 0 {
			return name, offset
		}
	}
	t.Fatalf("no file holds %q", text)
	return "", 0
}

// with returns the image with one file replaced or, by nil, removed.
func (image *damageImage) with(name string, content []byte) *damageImage {
	files := maps.Clone(image.files)
	if files[name] = content; content == nil {
		delete(files, name)
	}
	return &damageImage{files, image.queues}
}

func (image *damageImage) flipped(name string, offset int, bits byte) *damageImage {
	content := bytes.Clone(image.files[name])
	content[offset] ^= bits
	return image.with(name, content)
}

// damageRun runs the binary to its end.
func damageRun(t *testing.T, args ...string) (output string, ok bool) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), warrenBinary, args...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	text, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		check(t, err)
	}
	check(t, findFault(string(text)))
	return string(text), err == nil
}

func damageSays(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

// damageConsume returns a queue's messages, up to where the broker refuses to go on.
func damageConsume(c *amqpClient, queue string) (bodies []string) {
	c.t.Helper()
	state, err := c.sibling().QueueDeclarePassive(queue, false, false, false, false, nil)
	if replyCode(err) == amqp.NotFound {
		return nil
	}
	check(c.t, err)
	deliveries, err := c.Consume(queue, queue, false, false, false, false, nil)
	if replyCode(err) == amqp.InternalError {
		damageSays(c.t, err.Error(), "warren check")
		return nil
	}
	check(c.t, err)
	for len(bodies) < state.Messages {
		select {
		case delivery, open := <-deliveries:
			if !open {
				return bodies
			}
			bodies = append(bodies, string(delivery.Body))
		case <-time.After(patience):
			c.t.Fatalf("queue %s has stalled", queue)
		}
	}
	check(c.t, c.Cancel(queue, false))
	return bodies
}

// absent fails unless all that a broker delivers was published, and comes in order. It
// returns how many messages did not come.
func (image *damageImage) absent(n *node) (count int) {
	n.t.Helper()
	for queue, rest := range image.queues {
		count += len(rest)
		for _, body := range damageConsume(n.amqp(), queue) {
			i := slices.Index(rest, body)
			if i < 0 {
				n.t.Fatalf("queue %s delivered %.40q, which is altered or out of order", queue, body)
			}
			rest, count = rest[i+1:], count-1
		}
	}
	return count
}

// damageOutcome is what became of a directory.
type damageOutcome struct {
	report         string
	sound, refused bool
	// unserved and unsalvaged count the messages that did not come from each directory.
	unserved, unsalvaged int
	salvaged             *node
}

// try checks, salvages and serves the image, and asserts what holds whatever has become of a file.
func (image *damageImage) try(t *testing.T, file string) (o damageOutcome) {
	t.Helper()
	n := &node{t: t, dataDir: t.TempDir()}
	check(t, os.Mkdir(filepath.Join(n.dataDir, "badger"), 0o700))
	for name, content := range image.files {
		check(t, os.WriteFile(filepath.Join(n.dataDir, name), content, 0o600))
	}
	o.salvaged = &node{t: t, dataDir: filepath.Join(t.TempDir(), "new")}
	o.report, o.sound = damageRun(t, "check", "--data-dir", n.dataDir, "--salvage", o.salvaged.dataDir)
	t.Log(o.report)
	equal(t, "the directory after a check", damageFiles(t, n.dataDir), image.files)
	o.salvaged.start()
	o.unsalvaged = image.absent(o.salvaged)

	n.launch()
	var err error
	if n.addresses, err = n.process.awaitReady(); err == nil {
		o.unserved = image.absent(n)
	} else {
		o.refused = true
		check(t, n.process.awaitExit())
		damageSays(t, n.process.log(), file, "warren check")
		equal(t, "the directory after a refused start", damageFiles(t, n.dataDir), image.files)
	}
	if o.sound {
		equal(t, "a directory that is called sound is refused", o.refused, false)
		equal(t, "messages absent from its salvage", o.unsalvaged, o.unserved)
	} else {
		damageSays(t, o.report, file, "may be delivered again")
	}
	if !o.refused && o.unserved < o.unsalvaged {
		t.Fatalf("the salvage lacks %d messages, and the broker only %d", o.unsalvaged, o.unserved)
	}
	return o
}

func TestDamage(t *testing.T) {
	image := damageMakeImage(t)
	for name, test := range map[string]func(*testing.T, *damageImage){
		"flips": damageFlips, "removals": damageRemovals, "aimed": damageAimed, "records": damageRecords, "torn tail": damageTornTail,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, image) })
	}
}

// damageFlips changes a random byte of each file, as often as DAMAGE_ROUNDS says.
func damageFlips(t *testing.T, image *damageImage) {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("DAMAGE_ROUNDS"), "1"))
	check(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for range rounds {
		for _, name := range slices.Sorted(maps.Keys(image.files)) {
			offset, bits := int(random.Float64()*float64(len(image.files[name]))), byte(1+random.IntN(255))
			t.Run(fmt.Sprintf("%s at %d by %#x", name, offset, bits), func(t *testing.T) {
				t.Parallel()
				o := image.flipped(name, offset, bits).try(t, name)
				if o.sound {
					equal(t, "messages absent from a directory that is called sound", o.unserved, 0)
				}
				// A byte costs one value at most, unless it is in the definition of a queue.
				if o.unsalvaged > 300 || o.unsalvaged > 1 && !strings.Contains(o.report, `"small"`) && !strings.Contains(o.report, "salvaged") {
					t.Fatalf("the salvage lacks %d messages", o.unsalvaged)
				}
			})
		}
	}
}

func damageRemovals(t *testing.T, image *damageImage) {
	for name, content := range image.files {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kind := path.Ext(name)
			holdsData := kind == ".sst" || kind == ".mem" || kind == ".vlog" && bytes.Contains(content, []byte("<large"))
			named := name
			if kind == ".mem" {
				named = "*.mem" // nothing records their names
			}
			o := image.with(name, nil).try(t, named)
			equal(t, "refused", o.refused, holdsData || name == "format" || name == "badger/MANIFEST")
			equal(t, "sound", o.sound, !o.refused)
			switch {
			case !holdsData:
				equal(t, "messages absent", o.unserved+o.unsalvaged, 0)
			case kind == ".sst":
				// With it go the definitions, so the messages of "large" have no queue.
				damageSays(t, o.report, `in vhost "salvaged"`)
				equal(t, "sheltered", damageSheltered(t, o), image.queues["large"])
			default:
				held := bytes.Count(content, []byte("<large")) + bytes.Count(content, []byte("<small"))
				if o.unsalvaged == 0 || o.unsalvaged > held {
					t.Fatalf("the salvage lacks %d messages, and the file held %d", o.unsalvaged, held)
				}
			}
		})
	}
}

// damageSheltered returns the messages of "large" from among those that have lost their queue.
func damageSheltered(t *testing.T, o damageOutcome) (bodies []string) {
	t.Helper()
	conn, err := o.salvaged.dialAMQP("guest:guest", amqp.Config{Vhost: "salvaged"})
	check(t, err)
	for _, rest := range strings.Split(o.report, `are in queue "`)[1:] {
		queue, _, _ := strings.Cut(rest, `"`)
		bodies = append(bodies, damageConsume(o.salvaged.channelOn(conn), queue)...)
	}
	return slices.DeleteFunc(bodies, func(body string) bool { return !strings.HasPrefix(body, "<large") })
}

func damageAimed(t *testing.T, image *damageImage) {
	t.Run("a message", func(t *testing.T) {
		t.Parallel()
		file, offset := image.holding(t, "<large 2>")
		o := image.flipped(file, offset+100, 1).try(t, file)
		damageSays(t, o.report, `lost: queue "large" in vhost "/": 1 of 10 messages (`+file+")")
		o.salvaged.mqttSession("device", false, true).expect("<retained>")
		equal(t, "refused, unserved and unsalvaged", []any{o.refused, o.unserved, o.unsalvaged}, []any{false, 8, 1})
		o.salvaged.amqp().publish("amq.direct", "large", "routed")
		equal(t, "published to the salvage", damageConsume(o.salvaged.amqp(), "large"), []string{"routed"})
	})
	t.Run("a retained message", func(t *testing.T) {
		t.Parallel()
		file, offset := image.holding(t, "<retained>")
		o := image.flipped(file, offset, 1).try(t, file)
		damageSays(t, o.report, `lost: retained messages in vhost "/": 1 of 1`, `lost: queue "mqtt-session-device"`)
		device := o.salvaged.mqttSession("device", false, true)
		device.subscribe("state/lamp")
		o.salvaged.mqtt().publish(1, "state/door", marker)
		device.expect(marker)
	})
	t.Run("all but the value logs", func(t *testing.T) {
		t.Parallel()
		rest := image
		for name := range image.files {
			if name != "format" && path.Ext(name) != ".vlog" {
				rest = rest.with(name, nil)
			}
		}
		o := rest.try(t, ".vlog")
		equal(t, "refused", o.refused, true)
		equal(t, "sheltered", damageSheltered(t, o), image.queues["large"])
	})
	t.Run("the length of an entry", func(t *testing.T) {
		t.Parallel()
		file, _ := image.holding(t, "<large 0>")
		const lengthOfFirst = 20 + 4
		o := image.flipped(file, lengthOfFirst, 0x20).try(t, file)
		equal(t, "sound, unserved and unsalvaged", []any{o.sound, o.unserved, o.unsalvaged}, []any{false, 0, 0})
	})
	t.Run("the middle of a memtable log", func(t *testing.T) {
		t.Parallel()
		file, offset := image.holding(t, "<small 301>")
		o := image.flipped(file, offset, 1).try(t, file)
		damageSays(t, o.report, `lost: queue "small" in vhost "/": 1 of 304 messages`)
		equal(t, "refused and unsalvaged", []any{o.refused, o.unsalvaged}, []any{true, 1})
	})
}

// damageRecords hits each value of the checkpoint in its middle, and each definition.
// Every value ends in the directory's mark, then its key, and at 24 its size.
func damageRecords(t *testing.T, image *damageImage) {
	const file = "badger/000001.sst"
	mark, err := hex.DecodeString(strings.Fields(string(image.files["format"]))[1])
	check(t, err)
	content, offsets := image.files[file], map[string]int{}
	for at := range content {
		if !bytes.HasPrefix(content[at:], mark[:8]) {
			continue
		}
		key, size := int64(binary.LittleEndian.Uint64(content[at+8:])), int(binary.LittleEndian.Uint32(content[at+24:]))
		if key <= 0 && !bytes.Contains(content[at-size:at], []byte("<small")) {
			offsets[fmt.Sprintf("value %x", uint64(key))] = at - size/2
		}
	}
	// The root, a page, the snapshot and the definitions.
	equal(t, "enough values were found", len(offsets) >= 4, true)
	for _, text := range []string{"guest", "large", "mqtt-session-device", "amq.direct"} {
		offsets[text] = bytes.LastIndex(content, []byte(text))
	}
	for name, offset := range offsets {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := image.flipped(file, offset, 1).try(t, file)
			equal(t, "refused", o.refused, true)
			if o.unsalvaged > 0 {
				damageSays(t, o.report, "bytes of definitions are lost", `in vhost "salvaged"`)
			}
		})
	}
}

// damageTornTail cuts the last commit short as a power failure would, which leaves the witness behind.
func damageTornTail(t *testing.T, image *damageImage) {
	file, offset := image.holding(t, "<small 303>")
	content := image.files[file]
	for name, torn := range map[string][]byte{
		"cut":    content[:offset],
		"zeroed": slices.Concat(content[:offset], make([]byte, 20), content[offset+20:]),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := image.with(file, torn).with("witness", []byte{}).try(t, file)
			damageSays(t, o.report, "harmless: "+file)
			equal(t, "sound and unserved", []any{o.sound, o.unserved}, []any{true, 1})
		})
	}
}

func TestCheckRefusesWhatItMustNotTouch(t *testing.T) {
	n := ownBroker(t)
	n.amqp().queue("kept")
	checking := []string{"check", "--data-dir", n.dataDir}
	expectRefusal(t, checking, n.dataDir, "in use")
	n.stop()
	expectRefusal(t, append(checking, "--salvage", n.dataDir), "not an empty directory")
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(filepath.Join(n.dataDir, "badger"), link))
	for _, inside := range []string{n.dataDir + "/new", link + "/new/deeper"} {
		expectRefusal(t, append(checking, "--salvage", inside), "inside the data directory")
	}
	expectRefusal(t, append(checking, "--salvage", ""), "empty name")
	expectRefusal(t, []string{"check", "--data-dir", t.TempDir()}, "holds no data")
	report, sound := damageRun(t, checking...)
	equal(t, "sound", sound, true)
	damageSays(t, report, "1 of 1 messages", "is sound")
}

func TestAnEmptyDataDirectoryIsMadePrivate(t *testing.T) {
	warrenOnly(t)
	t.Parallel()
	n := &node{t: t, dataDir: t.TempDir()}
	check(t, os.Chmod(n.dataDir, 0o755))
	n.start()
	info, err := os.Stat(n.dataDir)
	check(t, err)
	equal(t, "mode", info.Mode().Perm(), 0o700)
}
