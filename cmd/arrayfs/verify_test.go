package main

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/cmd/internal/verify"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/fixture"
)

func TestVerifyPrintsEachFinding(t *testing.T) {
	zipped := zipOf(noisyMembers("m", 3, 3000))
	for status, files := range map[int]contents{
		0:               {"a.zip": zipped},
		exitDamaged:     {"a.zip": flipped(zipped, 99), "empty.tar": nil},
		exitUnsupported: {"empty.tar": nil},
	} {
		source := writeAll(t, files)
		asJSON, asText := arrayfs(t, "verify", "--json", source), arrayfs(t, "verify", source)
		var got verify.Report
		check(t, json.Unmarshal([]byte(asJSON.stdout), &got))
		for _, f := range got.Findings {
			if !strings.Contains(asText.stdout, string(f.Kind)+": "+f.Path+": "+f.Message+"\n") {
				t.Errorf("the text lacks %v:\n%s", f, asText.stdout)
			}
		}
		if asJSON.status != status || asText.status != status || (len(got.Findings) == 0) != (status == 0) {
			t.Errorf("exit status %d with %+v, want %d", asJSON.status, got, status)
		}
	}
}

// A portable index knows a file by its name and size alone, as any index would a file that rots.
func TestVerifyTrustsNoSavedIndex(t *testing.T) {
	t.Parallel()
	data := tarOf(contents{"a.txt": nil, "b.txt": nil})
	name, indexes := writeOne(t, "a.tar", data), t.TempDir()
	arrayfs(t, "index", "--index-dir", indexes, name).succeeded(t)
	check(t, os.WriteFile(name, flipped(data, 512+101), 0o644))
	if got := arrayfs(t, "verify", "--index-dir", indexes, name); got.status != exitDamaged || !strings.Contains(got.stdout, "offset 512") {
		t.Errorf("%+v, want the header at offset 512 found damaged", got)
	}
}

// Where a manifest expects EIO of a stored value, verify must not pass the source.
func TestVerifyFindsWhatTheFixturesHold(t *testing.T) {
	t.Chdir(testenv.Testdata())
	for _, c := range fixture.All(t) {
		failing := slices.DeleteFunc(slices.Collect(maps.Keys(c.Expect)), func(name string) bool {
			return c.Expect[name].Errno != "EIO" || unlistedForm.MatchString(name)
		})
		if c.Exit != 0 || c.NeedsFFmpeg() || len(failing) == 0 {
			continue
		}
		tree, err := openQuietly(c.Args)
		check(t, err)
		if report := verify.Tree(t.Context(), node.TreeOf(tree), nil); len(report.Findings) == 0 {
			t.Errorf("%s/%s: nothing is found, but %q cannot be read", c.Group, c.Name, failing)
		}
		tree.Close()
	}
}

// unlistedForm matches the paths that open by name only, and that verify leaves alone.
var unlistedForm = regexp.MustCompile(`\.d(/|$)|^columns/|^table\.jsonl$|/record\.json$`)

func TestVerifyReportsASourceThatCannotBeOpened(t *testing.T) {
	stream := gzipOf(append(tarOf(noisyMembers("m", 3, 3000)), make([]byte, 1<<20)...))
	got := arrayfs(t, "verify", writeOne(t, "a.tar.gz", flipped(stream, len(stream)-6)))
	if got.status != exitDamaged || !strings.HasPrefix(got.stdout, "damaged: .: ") {
		t.Errorf("%+v, want the checksum far past the tar's end found damaged", got)
	}
}
