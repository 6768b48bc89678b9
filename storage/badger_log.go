package storage

import (
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
)

// badgerLog passes Badger's complaints on, and catches those that Badger tells in
// no other way.
type badgerLog struct {
	log *slog.Logger
	dir *directory
	// syncFailure is a failed sync of the value log, after which the commit succeeds.
	syncFailure atomic.Pointer[string]
	// wedged says that Badger has read an entry whose length is damaged. It then
	// keeps that file locked for good, and can neither collect nor close it.
	wedged atomic.Bool
	// These belong to whoever collects. The file that is mended needs no second look,
	// and moved is called once Badger has written all that it keeps of a file.
	mended uint32
	moved  func()
}

func (l *badgerLog) Errorf(format string, args ...any) {
	text := strings.TrimSpace(fmt.Sprintf(format, args...))
	if strings.HasPrefix(format, "Error while curlf sync") {
		l.syncFailure.Store(&text)
	}
	l.log.Error("badger", "error", text)
	var number uint32
	if _, err := fmt.Sscanf(text, "Invalid read: vp: {Fid:%d", &number); err == nil {
		l.wedged.Store(true)
		l.log.Error("no disk space is freed until the next start")
		l.mend(number, func(entry) {})
	}
}

func (l *badgerLog) Warningf(format string, args ...any) {
	l.log.Warn("badger", "warning", strings.TrimSpace(fmt.Sprintf(format, args...)))
}

// Infof is the only place to learn how a collection goes on.
func (l *badgerLog) Infof(format string, args ...any) {
	switch format {
	case "Rewriting fid: %d":
		if number := args[0].(uint32); number != l.mended {
			l.mend(number, func(entry) {})
		}
	case "Removing fid: %d":
		l.moved()
	}
}

func (*badgerLog) Debugf(string, ...any) {}

func (l *badgerLog) mend(number uint32, visit func(entry)) (whole bool) {
	name := valueLogName(number)
	mended, whole, err := mendValueLog(l.dir.join(name), l.dir.mark, visit)
	if err != nil {
		l.log.Error("cannot check a value log", "file", name, "error", err)
	} else if mended > 0 {
		l.log.Error("a value log is damaged", "file", name, "values", mended)
	}
	return whole && err == nil
}
