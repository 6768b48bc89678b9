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
		l.mend(number)
	}
}

func (l *badgerLog) Warningf(format string, args ...any) {
	l.log.Warn("badger", "warning", strings.TrimSpace(fmt.Sprintf(format, args...)))
}

// Infof is the only place to learn which file is about to be collected.
func (l *badgerLog) Infof(format string, args ...any) {
	if format == "Rewriting fid: %d" {
		l.mend(args[0].(uint32))
	}
}

func (*badgerLog) Debugf(string, ...any) {}

func (l *badgerLog) mend(number uint32) {
	name := valueLogName(number)
	if mended, err := mendValueLog(l.dir.join(name), l.dir.mark); err != nil {
		l.log.Error("cannot check a value log", "file", name, "error", err)
	} else if mended > 0 {
		l.log.Error("a value log is damaged", "file", name, "values", mended)
	}
}
