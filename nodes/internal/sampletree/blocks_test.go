package sampletree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
	"github.com/arrayfs/arrayfs/nodes/internal/samples/records"
)

func viewOf(t *testing.T, budget, count int64) *samples.View {
	env := &formats.Env{Runtime: resources.New(resources.Options{CacheSize: budget})}
	t.Cleanup(env.Close)
	set, _, err := records.New(t.Context(), env, []*formats.Records{{Source: source.Bytes("a", nil), Count: count}}, source.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	return samples.All(set)
}

func TestTextIsTheSameWhateverTheCacheKeeps(t *testing.T) {
	const count = 100_005
	line := func(_ context.Context, dst []byte, i int64) ([]byte, error) {
		return fmt.Append(dst, i, strings.Repeat("x", int(i%200))), nil
	}
	var want []byte
	for i := range int64(count) {
		want, _ = line(t.Context(), want, i)
	}
	for _, budget := range []int64{1, 64 << 20} {
		file, err := writeRows(t.Context(), viewOf(t, budget, count), "column", line)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := source.Read(t.Context(), file, 0, file.Size()); err != nil || !bytes.Equal(got, want) {
			t.Errorf("budget %d: got %d bytes, %v; want %d", budget, len(got), err, len(want))
		}
	}
}

func TestOneBadLineFailsTheFile(t *testing.T) {
	bad := errors.New("bad line")
	_, err := writeRows(t.Context(), viewOf(t, 1<<20, samples.MaxCount), "column", func(_ context.Context, dst []byte, i int64) ([]byte, error) {
		if i%1000 == 3 {
			return nil, bad
		}
		return dst, nil
	})
	if !errors.Is(err, bad) {
		t.Errorf("got %v", err)
	}
}
