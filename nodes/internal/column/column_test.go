package column

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestTextIsTheSameWhateverTheCacheKeeps(t *testing.T) {
	const count = 2*batchLines + 5
	line := func(_ context.Context, dst []byte, i int64) ([]byte, error) {
		return fmt.Append(dst, i, strings.Repeat("x", int(i%200))), nil
	}
	var want []byte
	for i := range int64(count) {
		want, _ = line(t.Context(), want, i)
		want = append(want, '\n')
	}
	for _, budget := range []int64{1, 64 << 20} {
		file, err := newText(t.Context(), cache.New(budget), "column", count, line)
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
	_, err := newText(t.Context(), cache.New(1<<20), "column", 1<<40, func(_ context.Context, dst []byte, i int64) ([]byte, error) {
		if i == 3 {
			return nil, bad
		}
		return dst, nil
	})
	if !errors.Is(err, bad) {
		t.Errorf("got %v", err)
	}
}
