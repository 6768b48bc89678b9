package storage

import (
	"os"
	"syscall"
)

func allocate(path string, offset, size int64) error {
	const keepSize = 1 // FALLOC_FL_KEEP_SIZE
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return syscall.Fallocate(int(file.Fd()), keepSize, offset, size)
}
