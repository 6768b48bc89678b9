// Package alias converts between text and bytes without a copy, for values that
// are only read and do not outlive their source.
package alias

import "unsafe"

// String views b as text.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes views s as bytes, which must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
