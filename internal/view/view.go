// Package view converts between strings and bytes without a copy, for hot
// paths. The bytes must not change while the string is in use.
package view

import "unsafe"

// String returns a string that shares b's memory.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns a slice that shares s's memory.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
