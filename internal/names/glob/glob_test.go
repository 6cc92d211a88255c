package glob

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/arrayfs/arrayfs/internal/fault"
)

func list(dir, _ string, dirsOnly bool) (names []string, err error) {
	if dir == "closed" {
		return nil, fs.ErrPermission
	}
	entries, err := fstest.MapFS{
		"a/f1": {}, "a/f10": {}, "a/f2": {}, "a/.f3": {}, "a/{x}1": {}, "b/f4": {}, "b/.git/f8": {}, "b/deep/f5": {}, "s[1]/f6": {}, "s1/f7": {},
	}.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() || !dirsOnly {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"a/f*":         "a/f1 a/f2 a/f10",
		"a/*3":         "",
		"a/.*":         "a/.f3",
		"?/f[!1]":      "a/f2 b/f4",
		"?/*/f?":       "b/deep/f5",
		"a/{x}*":       "a/{x}1",
		"s[1]/*":       "s[1]/f6",
		"s[0-9]/*":     "s1/f7",
		`s\[*/*`:       "s[1]/f6",
		"absent/*":     "",
		"**/f5":        "b/deep/f5",
		"b/**/f?":      "b/deep/f5 b/f4",
		"**/**/f[25]":  "a/f2 b/deep/f5",
		"**/deep/*":    "b/deep/f5",
		"b/**":         "b/deep/f5 b/f4",
		"b/.git/**/f8": "b/.git/f8",
		"absent/**/*":  "",
	} {
		if got, err := Expand(pattern, list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s matches %q (%v), want %q", pattern, got, err, want)
		}
	}
}

func TestErrorsAreNoShortList(t *testing.T) {
	for pattern, want := range map[string]error{"closed/*": fs.ErrPermission, "closed/**/f": fs.ErrPermission, "a/[": fault.ErrUsage} {
		if _, err := Expand(pattern, list); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", pattern, err, want)
		}
	}
}
