package main

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/arrayfs/arrayfs/formats/all"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func manualPages(t *testing.T) []string {
	pages, _ := filepath.Glob(testenv.Path("*.md"))
	for _, folder := range []string{"docs", "examples"} {
		check(t, filepath.WalkDir(testenv.Path(folder), func(name string, _ fs.DirEntry, err error) error {
			if filepath.Ext(name) == ".md" {
				pages = append(pages, name)
			}
			return err
		}))
	}
	return pages
}

func TestDocs(t *testing.T) { playAll(t, manualPages(t), "bash") }

// This covers the commands that cannot be run, such as those on made-up sources.
func TestDocsUseRealFlags(t *testing.T) {
	texts := map[string]string{}
	for _, page := range manualPages(t) {
		texts[page] = strings.ReplaceAll(readText(t, page), "\\\n", " ")
	}
	root := newRoot()
	for _, cmd := range append(root.Commands(), root) {
		texts[cmd.CommandPath()+" --help"] = cmd.Example
	}
	call := regexp.MustCompile("\\barrayfs ([a-z][^\n`|;#]*)")
	for place, text := range texts {
		for _, found := range call.FindAllStringSubmatch(text, -1) {
			line, _, _ := strings.Cut(found[1], " -- ")
			words := strings.Fields(line)
			cmd, _, err := root.Find(words)
			if err != nil || cmd == root {
				continue // a sentence
			}
			for _, word := range words {
				if name := regexp.MustCompile(`^--([a-z-]+)`).FindStringSubmatch(word); name != nil && name[1] != "help" && cmd.Flag(name[1]) == nil {
					t.Errorf("%s: `%s` has no %s", place, cmd.CommandPath(), name[0])
				}
			}
		}
	}
}

func TestDocsLinkToRealFiles(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]*)(?:#([^)]*))?\)`)
	for _, page := range manualPages(t) {
		for _, found := range link.FindAllStringSubmatch(readText(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(found[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: there is no %s", page, found[1])
			} else if found[2] != "" && !slices.Contains(anchors(readText(t, target)), found[2]) {
				t.Errorf("%s: %s has no heading #%s", page, filepath.Base(target), found[2])
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestDocsNameEveryFormat(t *testing.T) {
	page := readText(t, testenv.Path("docs", "formats.md"))
	for _, format := range all.Formats {
		if !strings.Contains(page, "`"+format.Name+"`") {
			t.Errorf("docs/formats.md lacks `%s`", format.Name)
		}
	}
}

func TestDocsNameEveryCommandAndFlag(t *testing.T) {
	page := readText(t, testenv.Path("docs", "commands.md"))
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(page, cmd.CommandPath()) {
			t.Errorf("docs/commands.md lacks `%s`", cmd.CommandPath())
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !regexp.MustCompile("--" + flag.Name + "[^a-z-]").MatchString(page) {
				t.Errorf("docs/commands.md lacks --%s, of `%s`", flag.Name, cmd.CommandPath())
			}
		})
		for _, child := range cmd.Commands() {
			if !child.Hidden {
				visit(child)
			}
		}
	}
	visit(newRoot())
}

func TestTheExampleFormatCompiles(t *testing.T) {
	example := regexp.MustCompile("(?s)```go\n(// Package grid .*?)```").FindSubmatch(readFile(t, testenv.Path("CONTRIBUTING.md")))
	if example == nil {
		t.Fatal("CONTRIBUTING.md has no package grid")
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {testenv.Path("formats/grid/grid.go"): writeOne(t, "grid.go", example[1])}})
	check(t, err)
	build := command(t, testenv.Program(t, "go"), "build", "-overlay", writeOne(t, "overlay.json", overlay), "./formats/grid")
	build.Dir, build.Env = testenv.Path(), startEnviron
	finish(t, build).succeeded(t)
}

// startEnviron is from before TestMain moves the cache directory, in which Go keeps what it has built.
var startEnviron = os.Environ()
