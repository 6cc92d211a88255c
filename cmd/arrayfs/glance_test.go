package main

import (
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
)

func TestInfoReadsLittleOfRemoteShardsAndSaysSo(t *testing.T) {
	site, long := remotetest.NewWebSite(t), shardOf(0, 2000)
	for name, data := range map[string][]byte{"r/train-0.tar": shardOf(0, 3), "r/train-1.tar": long, "r/test-0.tar": shardOf(0, 2)} {
		site.Put(name, data)
	}
	// The rows run in order: an excerpt must not be saved as the index that the last two use.
	for _, c := range []struct {
		args, want string
		readsAll   bool
	}{
		{"r/train-{0..1}.tar", "2, of which only the first, train-0.tar, was read", false},
		{"r.d", "3 samples in the first of 2 shards", false},
		{"r/train-1.tar", "only the start of the tar", false},
		{"r/train-{0..1}.tar --lazy=false", "samples 2,003", true},
		{"r/train-1.tar", "samples 2,000", false},
	} {
		said := strings.Join(strings.Fields(arrayfs(t, strings.Fields("info "+site.Root+c.args)...).succeeded(t)), " ")
		if _, fetched := site.Traffic(); !strings.Contains(said, c.want) || !c.readsAll && fetched > int64(len(long)/2) {
			t.Errorf("info %s fetched %d bytes and says %q, want %q", c.args, fetched, said, c.want)
		}
	}
}
