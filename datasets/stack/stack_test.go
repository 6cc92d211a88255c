package stack

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

func numbered(n int) []source.Place {
	places := make([]source.Place, n)
	for i := range places {
		name := strconv.Itoa(i)
		places[i] = source.Place{File: source.Bytes(name, []byte(fmt.Sprintf("%08d", i))), Base: name}
	}
	return places
}

func asBytes(_ context.Context, p source.Place) (formats.Dataset, error) {
	data, err := tiles.Plain(p.File, dtype.Uint8, []int64{p.File.Size()})
	return &formats.Array{Data: data}, err
}

func newEnv() *formats.Env {
	return &formats.Env{Runtime: resources.New(resources.Options{CacheSize: 1 << 20})}
}

func TestLongStackOpensASampleAndChecksTheRestWhenRead(t *testing.T) {
	places := numbered(20_000)
	places[3].File = source.Bytes("odd one", make([]byte, 9))
	var opened atomic.Int64
	ds, err := Stack(t.Context(), newEnv(), places, func(ctx context.Context, p source.Place) (formats.Dataset, error) {
		opened.Add(1)
		return asBytes(ctx, p)
	})
	if err != nil || opened.Load() > maxChecked {
		t.Fatalf("opened %d members: %v", opened.Load(), err)
	}
	a := ds.(*formats.Array).Data
	if b, err := source.Read(t.Context(), a.Bytes(), 8*12345+4, 12); err != nil || string(b) != "234500012346" {
		t.Errorf("got %q, %v", b, err)
	}
	if _, err := source.ReadAll(t.Context(), a.Frame(3), 8); err == nil || !strings.Contains(err.Error(), "odd one") {
		t.Errorf("an unequal member gives %v", err)
	}
}

func TestAnyRangeOfAConcatenationIsItsPartsEndToEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 0, 5), 1, 6).Draw(t, "parts")
		places, want := numbered(len(parts)), slices.Concat(parts...)
		for i, part := range parts {
			places[i].File = source.Bytes("part", part)
		}
		ds, err := Concat(t.Context(), newEnv(), places, asBytes)
		if err != nil {
			t.Fatal(err)
		}
		from := rapid.IntRange(0, len(want)).Draw(t, "from")
		n := rapid.IntRange(0, len(want)-from).Draw(t, "n")
		if got, err := source.Read(t.Context(), ds.(*formats.Array).Data.Bytes(), int64(from), int64(n)); err != nil || !bytes.Equal(got, want[from:from+n]) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestPlainValuesBecomeAList(t *testing.T) {
	open := func(_ context.Context, p source.Place) (formats.Dataset, error) {
		return &formats.Value{Load: func(context.Context) (value.Value, error) { return value.List{value.Text(p.Base)}, nil }}, nil
	}
	for want, newAxis := range map[string]bool{`[["0"],["1"]]`: true, `["0","1"]`: false} {
		ds, err := join(t.Context(), newEnv(), numbered(2), open, newAxis)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := ds.(*formats.Value).Load(t.Context()); err != nil || string(value.Append(nil, got)) != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}
