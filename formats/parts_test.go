package formats

import (
	"slices"
	"testing"
)

func TestCountersGoOnAsSplitWritesThem(t *testing.T) {
	for counter, next := range map[string]string{
		"aa": "ab", "az": "ba", "yz": "zaaa", "zaaz": "zaba", "zyzz": "zzaaaa",
		"00": "01", "009": "010", "9": "10", "89": "9000", "9899": "990000", "899": "900",
	} {
		if got := (partName{counter: counter}).after(counter); !slices.Contains(got, next) {
			t.Errorf("after %s come %q, and not %s", counter, got, next)
		}
	}
}

func TestOtherExtensionsAndShardsAreNoParts(t *testing.T) {
	env := &Env{Formats: []*Format{{Extensions: []string{".tar"}, Split: true}, {Extensions: []string{".npy"}}}}
	for name, want := range map[string]bool{
		"x.tar.aa": true, "x.tgz_ab": true, "x.TAR.part-003": true, "x.tar.gz.partaa": true, "x.1.tar.zst.001": true,
		"x.tar": false, "x.tar.gz": false, "x.tar.md": false, "x.tar.asc": false, "x.tar-00001": false, "x.npy.001": false,
	} {
		if got, _ := env.NamedAsPart(name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
