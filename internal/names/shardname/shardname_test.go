package shardname

import (
	"errors"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
)

func TestGaps(t *testing.T) {
	for paths, want := range map[string]string{
		"t-0-of-2 t-1-of-2":                         "",
		"t-1-of-2.npy t-2-of-2.npy":                 "",
		"t-0-of-2-8a3f.parquet t-1-of-2-77.parquet": "",
		"disk1/t-0-of-2 disk2/t-1-of-2":             "",
		"best-7-of-3 t-0-of-99999999999999999999":   "",
		"d/t-00-of-03.tar d/t-02-of-03.tar":         "d/t-01-of-03.tar is missing: the set of 3 lacks shard 1;",
		"t-0-of-3 t-1-of-3":                         "lacks shard 2;",
		"t-1-of-4 t-4-of-4":                         "lacks shards 2 and 3;",
		"t-0-of-2 t-1-of-2 v-1-of-2":                "v-0-of-2 is missing",
		"de/t-0-of-2 en/t-0-of-2 en/t-1-of-2":       "de/t-1-of-2 is missing",
		"t_0_of_1000":                               "9, 10 and more;",
	} {
		gaps := Gaps(strings.Fields(paths), func(string) bool { return true })
		if want == "" && gaps != nil ||
			want != "" && (len(gaps) != 1 || !errors.Is(gaps[0], fault.ErrDamaged) || !strings.Contains(gaps[0].Error(), want)) {
			t.Errorf("%s: %v, want %q", paths, gaps, want)
		}
	}
}
