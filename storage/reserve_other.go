//go:build !linux

package storage

import "errors"

func allocate(string, int64, int64) error { return errors.ErrUnsupported }
