// Package pickle reads a Python pickle as data: an Array, a Group where arrays
// lie in dicts and lists, or else a Value. Nothing in it is ever run.
package pickle

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/unpickle"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is a pickle of protocol 0 to 5.
var Format = &formats.Format{
	Name:       "pickle",
	Extensions: []string{".pkl", ".pickle", ".pyd", ".pck"},
	Sniff:      sniff,
	Open:       open,
}

// firstOpcodes begin every pickle of protocol 2 on, and containers and objects before it.
const firstOpcodes = "\x80(}]c"

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	ds, err := unpickle.Open(ctx, env.Runtime, in.File, 0)
	var first [1]byte
	if errors.Is(err, fault.ErrDamaged) && source.ReadFull(ctx, in.File, first[:], 0) == nil && strings.IndexByte(firstOpcodes, first[0]) < 0 {
		// A .pyd file may as well be a Windows library.
		return nil, source.Unsupportedf(in.File, "it does not begin as a pickle does, so it is of another format")
	}
	return ds, err
}

// openings are how a container or an object begins: in a frame, in protocols 2
// and 3, and in the two before them, which have no mark of their own.
var openings = []string{
	"\x80\x04\x95", "\x80\x05\x95",
	"\x80\x02}", "\x80\x02]", "\x80\x02(", "\x80\x02c", "\x80\x03}", "\x80\x03]", "\x80\x03(", "\x80\x03c",
	"(dp0\n", "(dp1\n", "(lp0\n", "(lp1\n", "}q\x00(", "}q\x01(", "]q\x00(", "]q\x01(", "cnumpy.",
}

func sniff(_ context.Context, _ formats.Input, head []byte) formats.Match {
	if slices.ContainsFunc(openings, func(opening string) bool { return bytes.HasPrefix(head, []byte(opening)) }) {
		return formats.Likely
	}
	return formats.IfNamed
}
