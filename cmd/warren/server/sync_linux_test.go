package server

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/warrenmq/warren/core/journal"
	"github.com/warrenmq/warren/core/message"
	"github.com/warrenmq/warren/storage"
)

// syncMappedPages asks the kernel how many KiB of the files under dir this process has in memory
// maps, and how many of those are yet to be written out.
func syncMappedPages(r soakRig, dir string) (resident, dirty int) {
	maps, err := os.ReadFile("/proc/self/smaps")
	r.must(err)
	inside := false
	for line := range strings.Lines(string(maps)) {
		var field string
		var size int
		_, _ = fmt.Sscan(line, &field, &size) // not every line has a size
		switch {
		case !strings.HasSuffix(field, ":"):
			inside = strings.Contains(line, dir)
		case inside && field == "Rss:":
			resident += size
		case inside && strings.HasSuffix(field, "_Dirty:"):
			dirty += size
		}
	}
	return resident, dirty
}

// syncIsVisible tries the method on a file of its own. On tmpfs, for one, a sync cleans nothing.
func syncIsVisible(r soakRig, dir string) bool {
	file, err := os.Create(filepath.Join(dir, "probe"))
	r.must(err)
	defer file.Close()
	r.must(file.Truncate(1))
	page, err := syscall.Mmap(int(file.Fd()), 0, 1, syscall.PROT_WRITE, syscall.MAP_SHARED)
	r.must(err)
	defer func() { r.must(syscall.Munmap(page)) }()
	page[0] = 1
	_, before := syncMappedPages(r, dir)
	r.must(file.Sync())
	_, after := syncMappedPages(r, dir)
	return before > 0 && after == 0
}

// Badger writes its logs through memory maps. The kernel would leave their pages dirty for many
// seconds, so if they are clean when Commit returns, it has synced them.
func TestCommitReturnsWithNoPageLeftToWrite(t *testing.T) {
	const commits = 30
	r := soakRig{t: t}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if r.must(err); !syncIsVisible(r, dir) {
		t.Skip("this file system does not show which pages are synced")
	}
	store, err := storage.Open(storage.Options{Dir: filepath.Join(dir, "data"), MaxMessageSize: 4 << 20, Log: slog.New(slog.DiscardHandler)})
	r.must(err)
	defer func() { r.must(store.Close()) }()
	written, mostResident := 0, 0
	for seq := range uint64(commits) {
		// Small commits go to one of Badger's logs, and larger ones to both.
		body := make([]byte, []int{100, 20 << 10, 1<<20 + 1}[seq%3])
		placement := journal.Placement{Message: message.New(&message.Envelope{Persistent: true}, body), Lane: 1, Seq: seq}
		r.must(store.Commit(&journal.Batch{Durable: journal.Changes{Placements: []journal.Placement{placement}}}))
		written += len(body)
		resident, dirty := syncMappedPages(r, dir+"/data/badger/0") // the logs have numbers for names
		if mostResident = max(mostResident, resident); dirty > 0 {
			t.Fatalf("after commit %d, %d KiB are written, %d KiB mapped, and %d KiB not synced", seq, written>>10, resident, dirty)
		}
	}
	// The kernel may unmap a page once it is clean, so not all of them need be there.
	if mostResident < written>>10/2 {
		t.Fatalf("only %d of %d KiB were seen in a map, so clean maps prove nothing", mostResident, written>>10)
	}
	t.Logf("each of %d commits, with %d KiB in all, returned with no dirty page", commits, written>>10)
}
