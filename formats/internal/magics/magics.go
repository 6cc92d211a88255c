// Package magics recognises a format by the bytes that it starts with.
package magics

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
)

// Sniff returns a Format.Sniff for files that start with one of the magics,
// in which "?" stands for any byte.
func Sniff(magics ...string) func(context.Context, formats.Input, []byte) formats.Match {
	return func(_ context.Context, _ formats.Input, head []byte) formats.Match {
		for _, magic := range magics {
			if len(head) >= len(magic) && slices.EqualFunc([]byte(magic), head[:len(magic)], func(m, b byte) bool { return m == b || m == '?' }) {
				return formats.Sure
			}
		}
		return formats.No
	}
}
