package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// forgetReadAhead drops the clean pages that the kernel has read ahead of an offset. One of them
// is marked, and whoever touches that sets off the next and larger read, to the end of the file.
func forgetReadAhead(file *os.File, offset int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, 0, unix.FADV_DONTNEED) // it is only advice
}
