//go:build !linux

package storage

import "os"

func forgetReadAhead(*os.File, int64) {}
