package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/warrenmq/warren/cmd/warren/remote"
)

// standardStream is the name of a file that stands for stdin or stdout.
const standardStream = "-"

// writePrivately makes a file that only its owner can read, and that has its name only
// once it is whole and synced. Until then, an earlier file of that name stays.
func writePrivately(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a plain file: name one, or %s for stdout", path, standardStream)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	file, err := os.CreateTemp(dir.Name(), filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	if err = cmp.Or(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return dir.Sync()
}

func openInput(path string, stdin io.Reader) (io.ReadCloser, error) {
	if path == standardStream {
		return io.NopCloser(stdin), nil
	}
	return os.Open(path)
}

// readUntil makes a signal a failure to read, after which a command can clear up. That
// works even while stdin has nothing to give.
func readUntil(signalled context.Context, from io.Reader) io.Reader {
	out, in := io.Pipe()
	go func() {
		_, err := io.Copy(in, from)
		in.CloseWithError(err)
	}()
	context.AfterFunc(signalled, func() { in.CloseWithError(remote.ErrInterrupted) })
	return out
}
