//go:build !linux

package operate

import "os"

// pipeBacklog cannot see into a pipe from the end that writes, so what is written counts as read.
func pipeBacklog(*os.File) (unread int, closed bool) { return 0, false }
