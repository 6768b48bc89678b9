package storage

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

// contents returns the start of a file, which is all that these tests write.
func (r *rig) contents(name string) []byte {
	file, err := os.Open(r.file(name))
	r.must(err)
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, 1<<20))
	r.must(err)
	return data
}

// flip changes one bit of message n, and returns the file that holds it.
func (r *rig) flip(pattern string, n uint64) string {
	name := r.files(pattern)[0]
	file, err := os.OpenFile(r.file(name), os.O_WRONLY, 0)
	r.must(err)
	defer file.Close()
	_, err = file.WriteAt([]byte{label(n)[0] ^ 1}, int64(bytes.Index(r.contents(name), label(n))))
	r.must(err)
	return name
}

// refusal checks that the directory does not open, for that cause.
func (r *rig) refusal(cause string) error {
	r.t.Helper()
	s, err := Open(optionsFor(r.path))
	if err == nil {
		r.must(s.Close())
	}
	if err == nil || !strings.Contains(err.Error(), cause) {
		r.t.Fatalf("opening gave %v, want %q", err, cause)
	}
	return err
}

func TestADamagedMessageSparesItsNeighbours(t *testing.T) {
	for name, end := range map[string]func(*rig){"clean stop": (*rig).stop, "crash": (*rig).crash} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(0, 10, 1000)
			r.fill(10, 20, 1000)
			end(r)
			file := r.flip("badger/*.vlog", 5)
			for range 2 {
				r.start()
				r.expect(0, 5)
				r.expect(6, 14)
				if items, err := r.Read(1, 5, 20, 1<<20); len(items) > 0 || !errors.Is(err, ErrDamaged) {
					t.Fatalf("the damaged message read as %d items and %v", len(items), err)
				}
				r.stop()
			}
			// Badger collects a log by the share of its length that is garbage.
			if size := len(r.contents(file)); size > 22_000 {
				t.Errorf("a log of 20 KB is %d bytes long", size)
			}
		})
	}
}

func TestCompactionDoesNotLaunderDamage(t *testing.T) {
	r := newRig(t)
	r.fill(0, 20, 1000)
	r.stop()
	r.flip("badger/*.vlog", 18)
	r.start()
	r.drain(0, 18)
	r.settle()
	if items, err := r.Read(1, 0, 20, 1<<20); len(items) > 0 || !errors.Is(err, ErrDamaged) {
		t.Fatalf("the damaged message read as %d items and %v", len(items), err)
	}
	r.expect(19, 1)
}

func TestALostTailIsRefusedAndLeftAsItWas(t *testing.T) {
	r := newRig(t)
	for seq := range uint64(10) {
		r.fill(seq, seq+1, 10)
	}
	r.crash()
	name := r.flip("badger/*.mem", 3)
	damaged := r.contents(name)
	for range 2 {
		if err := r.refusal(name + " has a torn or damaged end: log values 4 to 10 were synced but are gone"); !errors.Is(err, ErrDamaged) {
			t.Errorf("%v is not ErrDamaged", err)
		}
		if !bytes.Equal(r.contents(name), damaged) {
			t.Fatal("the refused start changed the log")
		}
	}
}

func TestAMissingValueIsRefused(t *testing.T) {
	for name, victim := range map[string]func(*rig) key{
		"segment":  func(r *rig) key { return r.durable.segments[0].key },
		"page":     func(r *rig) key { return r.durable.lanes[1].pages[0].stored },
		"snapshot": func(r *rig) key { return r.snapshot[0] },
		"log":      func(r *rig) key { return r.nextLog - 2 },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(0, 300, 100)
			r.must(r.checkpoint())
			r.fill(300, 301, 100)
			r.fill(301, 302, 100)
			k := victim(r)
			r.must(r.values.commit([]write{{key: k}}))
			r.crash()
			if err := r.refusal(k.String() + " is missing"); !errors.Is(err, ErrDamaged) {
				t.Errorf("%v is not ErrDamaged", err)
			}
		})
	}
}

func TestWhatACrashMayLeaveIsHarmless(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"garbled witness": {witnessFile: "twelve bytes"},
		"empty witness":   {witnessFile: ""},
		"empty logs":      {"badger/00099.mem": "", "badger/000099.vlog": ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(0, 10, 1000)
			r.crash()
			for file, content := range files {
				r.must(os.WriteFile(r.file(file), []byte(content), 0o600))
			}
			r.start()
			r.expect(0, 10)
		})
	}
}

func TestADirectoryInUseOrOfAnotherFormatIsRefused(t *testing.T) {
	r := newRig(t)
	r.fill(0, 1, 10)
	_ = r.refusal("in use by another process")
	r.expect(0, 1)
	r.stop()
	for content, cause := range map[string]string{"999\n": "use a newer Warren", "one": "not hold a version", "": "missing or empty"} {
		r.must(os.WriteFile(r.file(formatFile), []byte(content), 0o600))
		_ = r.refusal(cause)
	}
}
