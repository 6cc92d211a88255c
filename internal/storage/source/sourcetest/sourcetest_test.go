package sourcetest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

func TestPlainSources(t *testing.T) {
	local := func(mode source.IO) func(*testing.T, []byte) source.Source {
		return func(t *testing.T, data []byte) source.Source {
			path := filepath.Join(t.TempDir(), "file")
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			store := source.NewLocal(source.LocalOptions{IO: mode})
			t.Cleanup(store.Close)
			place, err := store.Locate(t.Context(), path)
			if err != nil {
				t.Fatal(err)
			}
			return place.File
		}
	}
	for kind, open := range map[string]func(*testing.T, []byte) source.Source{
		"mmap":   local(source.Mmap),
		"pread":  local(source.Pread),
		"memory": func(_ *testing.T, data []byte) source.Source { return source.Bytes("memory", data) },
		"section": func(t *testing.T, data []byte) source.Source {
			return source.Section(local(source.Mmap)(t, slices.Concat([]byte("before"), data, []byte("after"))), 6, int64(len(data)))
		},
		"concat": func(t *testing.T, data []byte) source.Source {
			half := len(data) / 2
			return source.Concat("concat", source.Bytes("front", data[:half]), source.Zeros(0), local(source.Pread)(t, data[half:]))
		},
	} {
		for _, size := range []int{0, 1, 300_000} {
			t.Run(fmt.Sprint(kind, "/", size), func(t *testing.T) {
				data := Content(size)
				Run(t, data, func(t *testing.T) source.Source { return open(t, data) })
			})
		}
	}
}
