package main

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"

	"github.com/arrayfs/arrayfs/internal/testenv"
	"github.com/arrayfs/arrayfs/internal/testenv/fixture"
	"github.com/arrayfs/arrayfs/nodes"
)

// TestFixtures checks every case of testdata/*.jsonl through io/fs and through a mount.
func TestFixtures(t *testing.T) {
	t.Chdir(testenv.Testdata())
	for _, c := range fixture.All(t) {
		t.Run(c.Group+"/"+c.Name, func(t *testing.T) {
			t.Parallel()
			if c.NeedsFFmpeg() {
				testenv.Program(t, "ffmpeg")
			}
			t.Run("iofs", func(t *testing.T) {
				tree, got := openArgs(t, c.Args)
				checkCase(t, c, got, tree)
			})
			t.Run("mount", func(t *testing.T) {
				point := mountPoint(t)
				checkCase(t, c, arrayfs(t, slices.Concat([]string{"mount"}, c.Args, []string{point})...), os.DirFS(point))
			})
		})
	}
}

// openArgs opens the flags and sources of a command in this process.
func openArgs(t testing.TB, args []string) (*nodes.Tree, outcome) {
	cmd := new(cobra.Command)
	options := addSourceFlags(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return nil, outcome{stderr: err.Error(), status: exitUsage}
	}
	var said strings.Builder
	log := logrus.New()
	log.SetOutput(&said)
	log.SetFormatter(&logrus.TextFormatter{DisableQuote: true})
	options.Log = log
	tree, err := nodes.Open(cmd.Flags().Args(), *options)
	log.SetOutput(t.Output())
	if err != nil {
		return nil, outcome{stderr: said.String() + err.Error(), status: statusOf(err)}
	}
	t.Cleanup(func() { tree.Close() })
	return tree, outcome{stderr: said.String()}
}

func checkCase(t *testing.T, c fixture.Case, got outcome, tree fs.FS) {
	if got.status != c.Exit || !regexp.MustCompile("(?i)"+c.Stderr).MatchString(got.stderr) {
		t.Fatalf("exit status %d with %q, want %d with %q", got.status, got.stderr, c.Exit, c.Stderr)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Expect)) {
		t.Run("", func(t *testing.T) {
			if c.Expect[name].Picture != nil {
				testenv.Program(t, "ffmpeg")
			}
			if err := c.Expect[name].Verify(tree, name); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}
