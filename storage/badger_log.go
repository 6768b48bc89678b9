package storage

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// badgerLog passes Badger's complaints on, and catches the one that Badger only
// logs although the commit is not safe: a failed sync of the value log.
type badgerLog struct {
	log         *slog.Logger
	dir         string
	syncFailure atomic.Pointer[string]
}

func (l *badgerLog) Errorf(format string, args ...any) {
	text := strings.TrimSpace(fmt.Sprintf(format, args...))
	if strings.HasPrefix(format, "Error while curlf sync") {
		l.syncFailure.Store(&text)
	}
	l.log.Error("badger", "error", text)
}

func (l *badgerLog) Warningf(format string, args ...any) {
	l.log.Warn("badger", "warning", strings.TrimSpace(fmt.Sprintf(format, args...)))
}

// Infof is the only place to learn which file is about to be collected.
func (l *badgerLog) Infof(format string, args ...any) {
	if format != "Rewriting fid: %d" {
		return
	}
	name := valueLogName(uint64(args[0].(uint32)))
	if mended, err := mendValueLog(filepath.Join(l.dir, name)); err != nil {
		l.log.Error("cannot check a value log", "file", name, "error", err)
	} else if mended > 0 {
		l.log.Error("a value log is damaged", "file", name, "values", mended)
	}
}

func (*badgerLog) Debugf(string, ...any) {}
