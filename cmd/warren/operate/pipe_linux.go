package operate

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeBacklog returns how many bytes wait in a pipe, and whether its last reader has gone.
func pipeBacklog(pipe *os.File) (unread int, closed bool) {
	// Neither call can fail on an open pipe, but for a signal, after which the caller asks again.
	state := []unix.PollFd{{Fd: int32(pipe.Fd())}}
	_, _ = unix.Poll(state, 0)
	unread, _ = unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ)
	return unread, state[0].Revents&unix.POLLERR != 0
}
